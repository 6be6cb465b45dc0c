import asyncio
import inspect
import pickle
import subprocess
import sys
import traceback
from dataclasses import FrozenInstanceError
from pathlib import Path

import fleetlore_client as sdk
import httpx
import pytest
from fleetlore_client import AsyncFleetlore, Fleetlore

KEY = "fl_agent_" + "q" * 20
FLEETS = [{"fleet_id": "ops", "agent_count": 2}]


def answering(status=200, key=KEY, client_options=None, **reply):
    sent = []

    def answer(request):
        sent.append(request)
        return httpx.Response(status, **reply)

    transport = httpx.MockTransport(answer)
    return Fleetlore(key, transport=transport, max_retries=0, **client_options or {}), sent


@pytest.mark.parametrize(
    ("url", "base"),
    [
        ("", "http://127.0.0.1:8000"),
        ("https://lore.test/", "https://lore.test"),
        ("https://lore.test/api/v1", "https://lore.test"),
        ("https://lore.test/behind/api/v1/", "https://lore.test/behind"),
    ],
)
def test_the_url_and_key_come_from_the_environment(monkeypatch, url, base):
    monkeypatch.setenv("FLEETLORE_URL", url)
    monkeypatch.setenv("FLEETLORE_API_KEY", f"{KEY}\n")
    client, sent = answering(key=None, json=FLEETS)

    client.fleets.list()

    assert str(sent[0].url) == f"{base}/api/v1/fleets"
    assert sent[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    "arguments",
    [
        {"api_key": ""},
        {"api_key": f"{KEY}\nmore"},
        {"url": KEY},
        {"url": f"https://me:{KEY}@lore.test"},
        {"url": f"https://lore.test?key={KEY}"},
    ],
)
def test_an_unusable_key_or_url_is_refused_without_being_shown(monkeypatch, arguments):
    monkeypatch.setenv("FLEETLORE_API_KEY", KEY)

    with pytest.raises(sdk.ConfigurationError) as raised:
        Fleetlore(**arguments)

    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_the_key_is_in_no_repr_and_no_error():
    client, sent = answering(502, text=f"Bad gateway. Authorization: Bearer {KEY}")

    with pytest.raises(sdk.UnavailableError) as raised:
        client.whoami()

    shown = [client, vars(client), raised.value, vars(raised.value), sent[0].headers]
    assert KEY not in repr(shown)


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (400, "BAD_REQUEST", sdk.BadRequestError),
        (401, "INVALID_API_KEY", sdk.AuthenticationError),
        (403, "AGENT_TRUST_TOO_LOW", sdk.PermissionDeniedError),
        (404, "NOT_FOUND", sdk.NotFoundError),
        (405, "METHOD_NOT_ALLOWED", sdk.APIError),
        (409, "A_LATER_CODE", sdk.ConflictError),
        (413, "PAYLOAD_TOO_LARGE", sdk.TooLargeError),
        (422, "INVALID_ARGUMENTS", sdk.InvalidArgumentsError),
        (422, "PII_REFUSED", sdk.PolicyError),
        (429, "RATE_LIMITED", sdk.RateLimitError),
        (429, "QUOTA_EXCEEDED", sdk.QuotaExceededError),
        (500, "INTERNAL_ERROR", sdk.ServerError),
        (503, "UNAVAILABLE", sdk.UnavailableError),
    ],
)
def test_each_kind_of_failure_has_its_own_error_which_survives_pickling(status, code, kind):
    envelope = {"error": {"code": code, "message": "No.", "details": {"why": 1}}}
    client, _ = answering(status, json=envelope, headers={"X-Request-ID": "r1"})

    with pytest.raises(sdk.FleetloreError) as raised:
        client.whoami()

    error = pickle.loads(pickle.dumps(raised.value))
    assert type(error) is kind
    assert (error.status, error.code, error.details) == (status, code, {"why": 1})
    assert str(error) == f"No. ({code}, request r1)"


@pytest.mark.parametrize("status", [302, 404])
def test_another_servers_page_is_not_taken_for_a_missing_document(status):
    client, sent = answering(status, text="<html>", headers={"Location": "https://else.test"})

    with pytest.raises(sdk.APIError) as raised:
        client.documents.get("notes", "a")

    assert type(raised.value) is sdk.APIError
    assert len(sent) == 1


@pytest.mark.parametrize("body", ["<html>", "{}", "[{}]", "null"])
def test_a_success_in_another_form_is_an_error(body):
    with pytest.raises(sdk.UnexpectedReplyError):
        answering(text=body)[0].fleets.list()


def test_results_are_frozen_and_pass_over_fields_of_a_later_server():
    (fleet,) = answering(json=[FLEETS[0] | {"motto": "Onward"}])[0].fleets.list()

    assert fleet == sdk.results.Fleet(fleet_id="ops", agent_count=2)
    with pytest.raises(FrozenInstanceError):
        fleet.agent_count = 3


@pytest.mark.parametrize("name", ["", "bob/tune"])
def test_a_name_that_would_reach_another_route_is_not_sent(name):
    client, sent = answering(204)

    with pytest.raises(ValueError, match="cannot be"):
        client.agents.delete(name)

    assert sent == []


def test_slips_that_would_widen_a_request_are_not_sent():
    client, sent = answering(204)

    with pytest.raises(ValueError, match="run_id is None"):
        client.memories.delete_matching(written_by="bob", run_id=None)
    with pytest.raises(ValueError, match="cannot be a name"):
        client.as_agent("")
    with pytest.raises(TypeError, match="one string"):
        client.remember_many("A fact.")

    assert sent == []


def test_a_copy_has_its_own_options_and_leaves_the_original_open():
    client, sent = answering(json=FLEETS, client_options={"tenant_id": "acme"})

    with client.as_agent("bob").with_options(timeout=2) as bob:
        bob.fleets.list()
    with client:
        client.fleets.list()

    assert [request.headers.get("X-Agent-ID") for request in sent] == ["bob", None]
    assert [request.headers["X-Tenant-ID"] for request in sent] == ["acme", "acme"]
    assert [request.extensions["timeout"]["read"] for request in sent] == [2, 60]
    with pytest.raises(RuntimeError, match="closed"):
        client.fleets.list()


def test_async_calls_are_coroutine_functions_with_their_own_signatures():
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=FLEETS))
    client = AsyncFleetlore(KEY, transport=transport)

    assert inspect.iscoroutinefunction(client.fleets.list)
    assert list(inspect.signature(client.memories.set_status).parameters) == ["memory_id", "status"]
    assert asyncio.run(client.fleets.list())[0].fleet_id == "ops"


def test_the_client_imports_neither_the_server_nor_a_framework():
    script = "import sys, fleetlore_client; print(*{name.split('.')[0] for name in sys.modules})"
    source = Path(sdk.__file__).parents[1]

    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=source, text=True).split()

    assert "httpx" in loaded
    assert not {"django", "pydantic", "langchain_core", "langgraph", "pydantic_ai"} & set(loaded)
