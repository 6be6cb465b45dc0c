from contextlib import closing

import pytest

from core import jobs
from core.outbound import is_open_to_tenants
from tenants.models import Tenant
from tests.api import ok, refused
from tests.conftest import everything_stored, sweep
from tests.models.test_enrichment import LABELS, LONG, NOTE
from tests.provider import Answer, Provider, completion, error


@pytest.fixture
def other():
    with closing(Provider()) as provider:
        provider.chat(label=LABELS | {"title": "By the other"}, facts={"facts": []})
        yield provider


def calls(provider):
    return [(body["model"], headers["Authorization"]) for _, headers, body in provider.requests]


def own(acme, provider, role="fast", **fields):
    body = {"base_url": provider.url, "model": "own", "api_key": "k-zircon"} | fields
    return acme.put(f"/llm/{role}", json=body)


def test_facts_take_the_strong_tier_which_inherits_from_the_fast(alice, llm, settings):
    settings.MODELS["LLM_STRONG_MODEL"] = "large"
    llm.chat(label=LABELS, facts={"facts": []})

    alice.write(LONG)
    sweep()

    assert sorted(calls(llm)) == [("large", "Bearer k-fast"), ("small", "Bearer k-fast")]


@pytest.mark.parametrize("failure", [error(503), completion("No.")])
def test_the_fallback_steps_in_and_gets_no_key_but_its_own(alice, llm, other, settings, failure):
    settings.MODELS["LLM_FALLBACK_BASE_URL"] = other.url
    llm.chat(label=failure)

    memory = alice.write(NOTE)
    sweep()

    assert alice.read(memory)["title"] == "By the other"
    assert calls(other) == [("small", None)]


def test_a_tenants_own_provider_replaces_the_servers_for_it_alone(
    acme, alice, outsider, llm, other, loopback_allowed
):
    llm.chat(label=LABELS)
    replies = [own(acme, other), acme.get("/llm"), acme.get("/settings"), acme.get("/audit-log")]

    alice.write(NOTE)
    outsider.write(NOTE)
    sweep()

    assert (calls(other), calls(llm)) == (
        [("own", "Bearer k-zircon")],
        [("small", "Bearer k-fast")],
    )
    assert ok(replies[0])["providers"]["fast"]["has_api_key"]
    seen = [everything_stored(), str(Tenant.objects.values()), *(reply.text for reply in replies)]
    assert "k-zircon" not in "".join(seen)
    ok(acme.delete("/llm/fast"), 204)
    assert ok(acme.get("/llm"))["providers"]["fast"] == {
        "owner": "server",
        "model": "small",
        "base_url": None,
        "has_api_key": True,
        "reasoning_effort": None,
    }


def test_the_other_roles_need_the_fast_one(acme, other, loopback_allowed):
    refused(own(acme, other, "strong"), 409)
    ok(own(acme, other))
    ok(own(acme, other, "strong"))
    refused(acme.delete("/llm/fast"), 409)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
def test_a_tenant_cannot_name_a_private_address(acme, other, host):
    url = other.url.replace("127.0.0.1", host)

    assert "private address" in refused(own(acme, other, base_url=url), 422)["message"]


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "file:///tmp"},
        {"base_url": "http://u:p@127.0.0.1"},
        {"api_key": "a\r\nX: b"},
        {"reasoning_effort": "lots"},
    ],
)
def test_a_malformed_provider_is_refused(acme, other, loopback_allowed, fields):
    assert next(iter(fields)) in refused(own(acme, other, **fields), 422)["message"]


def test_the_address_is_checked_again_at_every_call(acme, alice, other, loopback_allowed, settings):
    ok(own(acme, other))
    settings.ALLOWED_PRIVATE_NETWORKS = []

    alice.write(NOTE)
    sweep()

    assert other.requests == []
    assert "private address" in acme.get("/jobs").text


def test_a_redirect_is_not_followed(acme, alice, provider, other, loopback_allowed):
    provider.chat(label=Answer({}, 307, {"Location": f"{other.url}/chat/completions"}))
    ok(own(acme, provider))

    alice.write(NOTE)
    sweep()

    assert (len(provider.requests), other.requests) == (1, [])


def test_which_addresses_count_as_private():
    """No connection is made."""
    private = (
        "10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 169.254.1.1 0.0.0.0 224.0.0.1 ::1 :: fd00::1"
    )
    private += " fe80::1 fec0::1 ::ffff:10.1.2.3 64:ff9b::10.1.2.3 2002:a01:203::1"

    assert [address for address in private.split() if is_open_to_tenants(address)] == []
    assert all(map(is_open_to_tenants, ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34"]))


def test_use_is_metered_by_purpose_and_bad_answers_count(acme, alice, llm):
    llm.chat(label=completion("No.", tokens=70), facts=completion({"facts": []}, tokens=900))

    alice.write(LONG)
    sweep()

    totals = ok(acme.get("/usage"))["totals"]
    assert (totals["llm_label_tokens"], totals["llm_facts_tokens"]) == (70, 900)
    assert ok(acme.get("/llm"))["tokens_used"] == 970


def test_with_the_budget_spent_the_write_lands_and_enrichment_waits(acme, alice, llm):
    llm.chat(label=completion(LABELS, tokens=600))
    acme.configure(llm={"tokens_per_month": 1000})

    alice.write_all([NOTE, "Lunch is at noon"])
    sweep()

    assert sorted(memory["summary"] is None for memory in alice.list()) == [False, True]
    assert "budget" in acme.get("/jobs").text
    acme.configure(llm={"tokens_per_month": 2000})
    jobs.run_due_jobs()
    assert all(memory["summary"] for memory in alice.list())


def test_a_tenant_can_raise_its_budget_only_with_its_own_provider(
    operator, acme, llm, loopback_allowed, settings
):
    def budget():
        return ok(acme.get("/llm"))["tokens_per_month"]

    settings.LLM_TOKENS_PER_MONTH = 500
    acme.configure(llm={"tokens_per_month": 9000})
    assert budget() == 500
    ok(operator.put("/admin/plans/team", json={"llm_tokens_per_month": 700}))
    ok(operator.put("/admin/tenants/acme/plan", json={"plan": "team"}))
    assert budget() == 700
    ok(own(acme, llm))
    assert budget() == 9000
