"""A real Valkey on loopback, whose certificate names only `localhost`."""

import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fleetlore.embedded.child import Child
from fleetlore.embedded.valkey import Valkey
from tests.serving.server import environment, free_port
from tests.settings import folder

# The web server, its health check, the worker and the clock all connect through this app.
SEND = "from fleetlore.celery import app; app.send_task('fleetlore.run_due_jobs', retry=False)"


def write_certificate(certificate, key_file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=broker")
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    certificate.write_bytes(signed.public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("tls"), free_port()
    certificate, key = home / "certificate.pem", home / "key.pem"
    write_certificate(certificate, key)
    command = [
        Valkey(folder).programs / "valkey-server",
        *("--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port), "--save", ""),
        *("--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"),
    ]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with Child("valkey", command, {"cwd": home}, home / "log") as server:
        server.wait_until(listens)
        with redis.Redis("localhost", port, ssl=True, ssl_ca_certs=str(certificate)) as client:
            yield SimpleNamespace(port=port, certificate=certificate, client=client)


@pytest.mark.parametrize(
    ("url", "is_trusted", "complaint"),
    [
        ("rediss://localhost:{port}/0", True, None),
        ("rediss://localhost:{port}/0?ssl_ca_certs={certificate}", False, None),
        ("rediss://localhost:{port}/0", False, "self-signed certificate"),
        ("REDISS://localhost:{port}/0", False, "self-signed certificate"),
        ("rediss://localhost:{port}/0?ssl_ciphers=HIGH", False, "self-signed certificate"),
        ("rediss://127.0.0.1:{port}/0", True, "mismatch"),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}", False, "mismatch"),
    ],
)
def test_only_a_trusted_broker_of_the_right_name_is_used(broker, url, is_trusted, complaint):
    variables = {
        "CELERY_BROKER_URL": url.format(**vars(broker)),
        "FLEETLORE_DATA_DIR": folder.path,
        **({"SSL_CERT_FILE": broker.certificate} if is_trusted else {}),
    }
    broker.client.flushall()

    done = subprocess.run(
        [sys.executable, "-P", "-c", SEND],
        env=environment(variables),
        capture_output=True,
        text=True,
    )

    assert broker.client.llen("celery") == (0 if complaint else 1), done.stderr
    assert complaint in done.stderr if complaint else done.stderr == ""
