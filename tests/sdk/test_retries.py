import asyncio
from types import SimpleNamespace

import fleetlore_client as sdk
import httpx
import pytest
from fleetlore_client import _channel

CALLS = {
    "read": lambda client: client.whoami(),
    "search": lambda client: client.search("cache"),
    "keyed write": lambda client: client.remember("A fact."),
    "other write": lambda client: client.agent_keys.create("bob"),
    "delete": lambda client: client.memories.delete("m1"),
}
REPEATABLE = {"read", "search", "keyed write"}


def refusal(status, code, **headers):
    return httpx.Response(status, json={"error": {"code": code, "message": "No."}}, headers=headers)


@pytest.fixture(params=[sdk.Fleetlore, sdk.AsyncFleetlore])
def attempt(request, monkeypatch):
    """Makes a call that meets these failures in turn, and then the last of them for ever."""
    pauses = []

    async def pause(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(_channel, "time", SimpleNamespace(sleep=pauses.append))
    monkeypatch.setattr(_channel, "asyncio", SimpleNamespace(sleep=pause))

    def attempt(call, *failures):
        sent = []

        def fail(outgoing):
            failure = failures[min(len(sent), len(failures) - 1)]
            sent.append(outgoing)
            if isinstance(failure, Exception):
                raise failure
            # A response can be sent through only one kind of client.
            return httpx.Response(
                failure.status_code, content=failure.content, headers=failure.headers
            )

        client = request.param("key", transport=httpx.MockTransport(fail))
        with pytest.raises(sdk.FleetloreError) as raised:
            asyncio.run(CALLS[call](client))
        return SimpleNamespace(error=raised.value, sent=sent, pauses=pauses)

    return attempt


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "failure", [httpx.ConnectError(""), httpx.PoolTimeout(""), refusal(429, "RATE_LIMITED")]
)
def test_any_request_that_had_no_effect_is_sent_again(attempt, call, failure):
    assert len(attempt(call, failure).sent) == 4


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "failure", [httpx.ReadTimeout(""), httpx.RemoteProtocolError(""), httpx.Response(504)]
)
def test_one_that_may_have_run_is_sent_again_only_if_that_is_harmless(attempt, call, failure):
    assert len(attempt(call, failure).sent) == (4 if call in REPEATABLE else 1)


@pytest.mark.parametrize("failure", [refusal(409, "CONFLICT"), refusal(500, "INTERNAL_ERROR")])
def test_a_definite_failure_is_not_retried(attempt, failure):
    assert len(attempt("keyed write", failure).sent) == 1


def test_a_write_waits_for_its_first_try_under_one_key_with_growing_pauses(attempt):
    made = attempt("keyed write", httpx.ReadTimeout(""), refusal(409, "REQUEST_IN_PROGRESS"))

    assert len({request.headers["Idempotency-Key"] for request in made.sent}) == 1
    assert 0 < made.pauses[0] < made.pauses[1] < made.pauses[2] <= 2


def test_a_rate_limit_is_waited_out(attempt):
    made = attempt("read", refusal(429, "RATE_LIMITED", **{"Retry-After": "42"}))

    assert made.pauses == [42, 42, 42]


def test_a_monthly_quota_is_not_waited_out(attempt):
    made = attempt("read", refusal(429, "QUOTA_EXCEEDED", **{"Retry-After": "86400"}))

    assert (made.pauses, made.error.retry_after) == ([], 86400)


def test_not_sent_is_claimed_only_if_no_try_got_through(attempt):
    never = attempt("keyed write", httpx.ConnectTimeout(""))
    once = attempt("keyed write", httpx.ReadError(""), httpx.ConnectError(""))

    assert (type(never.error), never.error.code) == (sdk.RequestTimeoutError, "NOT_SENT")
    assert (type(once.error), once.error.code) == (sdk.NetworkError, "NO_REPLY")
