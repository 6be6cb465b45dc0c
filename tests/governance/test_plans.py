from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from core.batching import flush_all
from tenants import plans
from tenants.models import RateWindow
from tests.api import at, ok, refused
from tests.conftest import sweep


@pytest.fixture
def limit(operator):
    def limit(**limits):
        ok(operator.put("/admin/plans/small", json=limits))
        ok(operator.put("/admin/tenants/acme/plan", json={"plan": "small"}))

    return limit


def search(api):
    return api.post("/search", json={"query": "x"})


def test_with_no_plan_there_is_no_limit(alice):
    assert "X-RateLimit-Limit" not in search(alice).headers


def test_a_rate_holds_for_each_key_until_its_minute_ends(acme, alice, bob, outsider, limit):
    limit(searches_per_minute=2)

    replies = [search(alice) for _ in range(5)]

    assert [reply.status_code for reply in replies] == [200, 200, 429, 429, 429]
    assert [reply.headers["X-RateLimit-Remaining"] for reply in replies[:3]] == ["1", "0", "0"]
    assert 0 < int(replies[2].headers["Retry-After"]) <= 60
    assert len(acme.audit(action="refuse")) == 1
    for other in (bob, outsider):
        ok(search(other))
    alice.write("Writes have their own rate")
    RateWindow.objects.update(ends_at=timezone.now())
    ok(search(alice))


@pytest.mark.parametrize(
    ("rate", "call"),
    [
        ("reads_per_minute", lambda api: api.get("/memories")),
        ("writes_per_minute", lambda api: api.post("/memories", json={"content": "x"})),
        ("bulk_writes_per_minute", lambda api: api.bulk(["x"])),
    ],
)
def test_each_rate_limits_its_own_routes(alice, limit, rate, call):
    limit(**{rate: 1})

    assert call(alice).is_success
    refused(call(alice), 429, "RATE_LIMITED")
    ok(search(alice))


def test_monthly_quotas_hold_for_the_whole_tenant(alice, bob, limit):
    limit(writes_per_month=3, searches_per_month=1)
    alice.write_all(["One", "Two"])
    ok(search(alice))

    refused(bob.bulk(["Three", "Four"]), 429, "QUOTA_EXCEEDED")
    bob.write("Three")
    over = bob.post("/memories", json={"content": "Four"})

    refused(over, 429, "QUOTA_EXCEEDED")
    assert 0 < int(over.headers["Retry-After"]) <= 31 * 86_400
    refused(search(bob), 429, "QUOTA_EXCEEDED")


def test_a_full_tenant_can_still_read_and_delete_and_never_overfills(alice, limit):
    limit(max_memories=3)

    with ThreadPoolExecutor(8) as threads:
        replies = threads.map(
            lambda n: alice.post("/memories", json={"content": f"N{n}"}), range(8)
        )

    assert sorted(reply.status_code for reply in replies) == [201] * 3 + [403] * 5
    ok(alice.delete(at(alice.list()[0])), 204)
    alice.write("Room again")


def test_agents_are_limited_however_they_arrive(acme, alice, limit):
    limit(max_agents=1)

    refused(acme.post("/admin/agent-keys/provision", json={"agent_id": "bob"}), 403)
    refused(acme.post("/memories", json={"content": "x", "agent_id": "bob"}), 403)
    acme.provision("alice")


def test_use_is_metered_with_or_without_a_plan(acme, globex, alice, limit):
    alice.write_all(["One", "Two"])
    alice.edit(alice.search("one")[0], content="Three")
    flush_all()

    usage = ok(acme.get("/usage"))

    assert {meter: n for meter, n in usage["totals"].items() if n} == {"writes": 3, "searches": 1}
    assert usage["plan"] is None
    assert set(ok(globex.get("/usage"))["totals"].values()) == {0}
    limit(max_agents=9)
    assert ok(acme.get("/usage"))["plan"]["max_agents"] == 9


def test_plans_are_managed_by_the_operator_and_audited(operator, acme, limit):
    limit(max_agents=1)
    limit(max_agents=2)

    assert [plan["max_agents"] for plan in ok(operator.get("/admin/plans"))] == [2]
    assert acme.audit(resource_type="plan")[0]["detail"]["max_agents"] == 2
    refused(operator.delete("/admin/plans/small"), 409)
    refused(operator.put("/admin/tenants/acme/plan", json={"plan": "none"}), 404)
    assert ok(operator.put("/admin/tenants/acme/plan", json={"plan": None}))["plan"] is None
    ok(operator.delete("/admin/plans/small"), 204)


def test_racing_writers_cannot_pass_a_quota_and_a_retry_costs_nothing(acme, alice, limit):
    limit(writes_per_month=3)

    def load(attempt):
        return alice.bulk([f"{attempt} {word}" for word in ("one", "two", "three")], attempt)

    with ThreadPoolExecutor(6) as threads:
        replies = dict(zip("abcdef", threads.map(load, "abcdef"), strict=True))

    (winner,) = (attempt for attempt, reply in replies.items() if reply.is_success)
    assert ok(load(winner))["duplicates"] == 3
    assert ok(acme.get("/usage"))["totals"]["writes"] == len(alice.list()) == 3


def test_jobs_tell_the_rest_of_a_plans_many_tenants(operator, acme, limit, monkeypatch):
    limit(max_agents=5)
    monkeypatch.setattr(plans, "AUDITED_AT_ONCE", 0)

    ok(operator.put("/admin/plans/small", json={"max_agents": 7}))
    assert acme.audit(resource_type="plan") == []
    sweep()

    (entry,) = acme.audit(resource_type="plan")
    assert (entry["credential"], entry["detail"]["max_agents"]) == ("operator", 7)
