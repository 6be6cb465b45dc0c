"""One real `fleetlore serve`, with two web processes and a worker, for all tests in here."""

import json
import shlex
import uuid

import pytest
from click.testing import CliRunner

from fleetlore.cli import main
from tests.api import Api, ok
from tests.serving.server import Server
from tests.settings import OPERATOR_KEY


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(
        tmp_path_factory.mktemp("live"), {"ADMIN_API_KEY": OPERATOR_KEY, "ENTAILMENT_MODEL": ""}
    )
    server._command.append("--workers=2")
    with server:
        yield server


@pytest.fixture
def tenant(server):
    name = uuid.uuid4().hex
    created = Api(OPERATOR_KEY, server.url).post("/admin/tenants", json={"tenant_id": name})
    client = Api(ok(created, 201)["raw_key"], server.url)
    client.tenant_id = name
    return client


@pytest.fixture(scope="session")
def agent(server):
    """For tests that do not mind what else its tenant holds."""
    created = Api(OPERATOR_KEY, server.url).post("/admin/tenants", json={"tenant_id": "shared"})
    return Api(ok(created, 201)["raw_key"], server.url).provision("alice")


@pytest.fixture
def run(server):
    """Runs a `fleetlore` command line with a key, and checks its exit status."""

    def run(key, line, status=0, **options):
        variables = {"FLEETLORE_URL": server.url, "FLEETLORE_API_KEY": key}
        result = CliRunner().invoke(main, shlex.split(line), env=variables, **options)
        assert (result.exit_code, type(result.exception)) in [(0, type(None)), (status, SystemExit)]
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in line else result.output

    return run
