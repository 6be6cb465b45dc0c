"""Clients for the live server. A module shares one tenant, and each test has its own fleet."""

from contextlib import ExitStack

import pytest
from fleetlore_client import _retries

from tests.api import Api, ok
from tests.sdk.clients import connect, unique
from tests.settings import OPERATOR_KEY


@pytest.fixture(scope="module")
def backend_key(server):
    body = {"tenant_id": unique("sdk")}
    return ok(Api(OPERATOR_KEY, server.url).post("/admin/tenants", json=body), 201)["raw_key"]


@pytest.fixture(scope="module")
def backend(server, backend_key):
    with connect(backend_key, server.url) as client:
        yield client


@pytest.fixture
def hire(server, backend):
    """Call it for a new agent's client, which also has its `name` and `key`."""
    home = unique("fleet")
    with ExitStack() as stack:

        def hire(fleet=home, **options):
            issued = backend.agent_keys.create(unique("agent"), initial_fleet=fleet)
            client = stack.enter_context(connect(issued.raw_key, server.url, **options))
            client.name, client.key, client.fleet = issued.agent_id, issued.raw_key, fleet
            return client

        yield hire


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(_retries, "FIRST_PAUSE", 0)
