"""The Compose file's commands as plain processes, on services that they do not manage."""

import os
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import yaml

from bench import debian
from fleetlore.embedded import services
from fleetlore.embedded.child import Child, python_module
from fleetlore.embedded.folder import DATABASE_PORT, DATABASE_USER, DataFolder
from fleetlore.embedded.postgres import Postgres
from fleetlore.embedded.sockets import accepts_connections

DEPLOY = Path(__file__).parents[1] / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
DOMAIN = "memory.example.com"
FROM_THE_PROXY = {"Host": DOMAIN, "X-Forwarded-Proto": "https"}

# As a managed service hands it over: no superuser, and pgvector in a schema of its own.
_MANAGED = """
    CREATE ROLE admin LOGIN CREATEROLE CREATEDB;
    CREATE SCHEMA extensions;
    GRANT USAGE ON SCHEMA extensions TO PUBLIC;
    CREATE EXTENSION vector WITH SCHEMA extensions
"""
_POOLER_PORT = 6432
_POOLER = """
[databases]
fleetlore = host={sockets} port={database_port}
[pgbouncer]
unix_socket_dir = {sockets}
listen_port = {port}
auth_type = trust
auth_file = {sockets}/users
pool_mode = transaction
default_pool_size = {size}
log_connections = 0
log_disconnections = 0
"""


class Deployment:
    """Only loopback ports and private sockets. Every process ends with the block that made it."""

    def __init__(self, stack: ExitStack, scratch: Path, variables: dict[str, str]) -> None:
        self._stack = stack
        self.logs = scratch / "logs"
        self.logs.mkdir()
        self.services = DataFolder(scratch / "services")
        self.postgres, self.valkey = stack.enter_context(services.running(self.services))
        create_database(self.services)
        self.environment = environment(self._database_url(DATABASE_PORT), self.services.broker_url)
        self.environment |= {"FLEETLORE_DATA_DIR": str(scratch / "shared"), **variables}
        self.operator_key = self.environment["ADMIN_API_KEY"]

    def psql(self, *arguments: str, database: str = "fleetlore", user: str = DATABASE_USER) -> str:
        """By default, as the superuser."""
        return _psql(self.services, *arguments, database=database, user=user)

    def run(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        command, environment = python_module("fleetlore", *arguments), self.environment | variables
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def start(self, service: str, *options: str) -> Child:
        log = self.logs / f"{service}-{len(list(self.logs.iterdir()))}.log"
        command = command_of(service, *options)
        child = Child(service, command, {"env": self.environment}, log, grace_seconds=60)
        return self._stack.enter_context(child)

    def start_web(self, *options: str) -> tuple[Child, int]:
        """It serves once `is_ready` says so of its port."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        return self.start("web", "--host=127.0.0.1", f"--port={port}", *options), port

    def start_pooler(self, size: int) -> None:
        """PgBouncer, in transaction mode, for whatever is started from now on."""
        sockets, account = self.services.sockets, Postgres(self.services).account
        (sockets / "users").write_text('"fleetlore_app" ""\n')
        ports = {"port": _POOLER_PORT, "database_port": DATABASE_PORT}
        (sockets / "pooler.ini").write_text(_POOLER.format(sockets=sockets, size=size, **ports))
        program = debian.pgbouncer(for_another_user=account.other_user is not None)
        command = [*account.launcher, program, str(sockets / "pooler.ini")]
        pooler = Child("pgbouncer", command, account.popen_options, self.logs / "pgbouncer.log")
        self._stack.enter_context(pooler)
        pooler.wait_until(lambda: accepts_connections(sockets / f".s.PGSQL.{_POOLER_PORT}"))
        self.environment["DATABASE_URL"] = self._database_url(_POOLER_PORT)

    def _database_url(self, port: int) -> str:
        return f"postgres://fleetlore_app@:{port}/{self.services.sockets}/fleetlore"


def create_database(services: DataFolder) -> None:
    _psql(services, "-c", _MANAGED, database="template1", user=DATABASE_USER)
    _psql(services, f"--file={DEPLOY / 'database.sql'}", database="postgres", user="admin")


def _psql(services: DataFolder, *arguments: str, database: str, user: str) -> str:
    where = f"host={services.sockets} user={user} dbname={database}"
    command = [str(Postgres(services).programs / "psql"), "-qAt", where, *arguments]
    password = {"DATABASE_PASSWORD": secrets.token_hex()}
    return subprocess.check_output(command, env=os.environ | password, text=True)


def environment(database_url: str, broker_url: str) -> dict[str, str]:
    """All but the data folder."""
    return {
        **os.environ,
        "ADMIN_API_KEY": secrets.token_hex(),
        "CELERY_BROKER_URL": broker_url,
        "DATABASE_URL": database_url,
        "DJANGO_SETTINGS_MODULE": "fleetlore.settings",
        "FLEETLORE_PRODUCTION": "1",
        "FLEETLORE_PUBLIC_URL": f"https://{DOMAIN}",
    }


def command_of(service: str, *options: str) -> list[str | Path]:
    return python_module(*COMPOSE["services"][service]["command"], *options)


def is_ready(port: int) -> bool:
    try:
        urlopen(f"http://127.0.0.1:{port}/readyz", timeout=5).close()
    except (URLError, OSError):
        return False
    return True


@contextmanager
def deployed(**variables: str) -> Iterator[Deployment]:
    """With PostgreSQL and Valkey running, and nothing migrated yet."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fleetlore-")))
        scratch.chmod(0o711)
        yield Deployment(stack, scratch, variables)
