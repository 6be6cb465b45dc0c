import ssl
from datetime import timedelta
from ipaddress import ip_network

import httpx
import pytest
from django.utils import timezone
from oauth2_provider.models import Application

from core import outbound
from governance.oauth import clients
from tests.api import ok
from tests.deploy.test_broker_tls import write_certificate
from tests.oauth.steps import (
    CALLBACK,
    ISSUER,
    Assistant,
    answer_on,
    grants,
    outcome,
    register,
    send,
)
from tests.provider import Answer, Provider

pytestmark = pytest.mark.usefixtures("assistant")


def test_metadata_names_the_public_address_and_only_what_is_supported(settings):
    public = "https://memory.example"
    settings.OAUTH2_PROVIDER = settings.OAUTH2_PROVIDER | {"OIDC_ISS_ENDPOINT": public}

    server = ok(send("GET", "/.well-known/oauth-authorization-server"))

    assert (server["issuer"], server["token_endpoint"]) == (public, f"{public}/oauth/token")
    assert server["code_challenge_methods_supported"] == ["S256"]
    for path in ("", "/mcp", "/mcp/compact"):
        resource = ok(send("GET", f"/.well-known/oauth-protected-resource{path}"))
        assert (resource["resource"], resource["authorization_servers"]) == (
            public + path,
            [public],
        )
    assert send("GET", "/.well-known/oauth-protected-resource/api/v1").status_code == 404


def test_registration_keeps_only_safe_addresses_and_names_what_is_wrong():
    unsafe = ["http://assistant.example/", "javascript:alert(1)", f"{CALLBACK}#x"]
    unsafe += ["https://a.example\\.b.example/", "https://a@b.example/", f"{CALLBACK} http://x/"]
    safe = [CALLBACK, "http://localhost:7777/done", "http://[::1]/done"]

    assert ok(register(redirect_uris=unsafe + safe), 201)["redirect_uris"] == safe
    for uris in (unsafe, [], ["https://"], ["https://[x"], [CALLBACK] * 11):
        assert ok(register(redirect_uris=uris), 400)["error"] == "invalid_redirect_uri", uris
    for field, value in [
        ("client_name", "x" * 201),
        ("client_name", "a\0b"),
        ("client_name", 7),
        ("grant_types", ["client_credentials"]),
        ("token_endpoint_auth_method", "private_key_jwt"),
    ]:
        assert ok(register(**{field: value}), 400)["error_description"].startswith(field)
    assert "16,384" in ok(register(logo_uri="x" * 16_384), 400)["error_description"]
    ok(send("POST", "/oauth/register", content=b"[" * 9000), 400)


def test_registrations_are_limited_and_unused_ones_are_cleared(assistant, owner, monkeypatch):
    assistant.connect(owner)
    stale = Assistant()
    Application.objects.update(updated=timezone.now() - timedelta(days=2))
    Assistant()
    assert "not registered" in stale.ask(owner)
    monkeypatch.setattr(clients, "MAX_UNUSED", 5)

    assert [register().status_code for _ in range(18)] == [201] * 17 + [429]

    assert Application.objects.count() == 6
    assert assistant.ask(owner).status == 200


def test_a_wrong_request_grants_nothing_and_sends_nobody_away(assistant, owner, auditor, acme):
    for changes, error in [
        ({"client_id": "unknown"}, None),
        ({"client_id": "a\0b"}, None),
        ({"redirect_uri": f"{CALLBACK}/elsewhere"}, None),
        ({"redirect_uri": f"{CALLBACK}\n"}, None),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "x" * 200}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unauthorized_client"),
        ({"resource": "https://elsewhere.example/mcp"}, "invalid_target"),
        ({"resource": f"{ISSUER}/api/v1"}, "invalid_target"),
    ]:
        page = assistant.ask(owner, **changes)
        back = [httpx.URL(a["href"]).params["error"] for a in page.html.select("a[href^=https]")]
        assert (page.status, back) == (400, [error] if error else []), changes
        form = f"t/acme/authorize/?{assistant.query(**changes)}"
        assert owner.submit(form, agent_id="alice").status == 400

    assert assistant.ask(auditor).status == 403
    assert assistant.ask(owner).press("Allow", agent_id="nobody").status == 422
    assert answer_on(assistant.ask(owner).press("Deny"))["error"] == "access_denied"
    assert grants(acme) == []


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    files = tmp_path / "certificate.pem", tmp_path / "key.pem"
    write_certificate(*files)
    monkeypatch.setattr(outbound, "_tls", lambda: ssl.create_default_context(cafile=files[0]))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*files)
    provider = Provider(tls)
    yield provider
    provider.close()


def test_a_client_may_be_known_by_its_document(publisher, owner, settings):
    def published(name, **changes):
        url = f"{publisher.url}/{name}"
        document = {
            "client_id": url,
            "client_name": "Published",
            "redirect_uris": [CALLBACK],
            "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
        }
        publisher.on(name, Answer(document | changes))
        return Assistant(url)

    assert "cannot be fetched" in published("private.json").ask(owner)
    settings.ALLOWED_PRIVATE_NETWORKS = [ip_network("127.0.0.1"), ip_network("::1")]
    client = published("client.json")
    ok(client.redeem("code"), 401)
    assert publisher.requests == []

    page = client.ask(owner)

    assert "That name comes from localhost:" in page
    assert outcome(ok(client.refresh(client.allowed(page)))) == "works"
    assert published("other.json", client_id=client.id).ask(owner).status == 400
    plain = "http://assistant.example/"
    assert (
        published("http.json", redirect_uris=[plain]).ask(owner, redirect_uri=plain).status == 400
    )
