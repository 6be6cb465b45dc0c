"""Caura's own client, unchanged."""

import pytest
from caura_client import AuthError, Caura, CauraAPIError

AGENT = "planner@host:1"


@pytest.fixture(params=["tenant key", "agent key"])
def caura(request, tenant):
    key = tenant.key if request.param == "tenant key" else tenant.provision(AGENT).key
    with Caura(
        key, tenant_id=tenant.tenant_id, base_url=tenant.url, agent_id=AGENT, session_id="s1"
    ) as client:
        yield client


def test_it_writes_searches_and_recalls(caura, tenant):
    written = caura.write(
        "Q3 revenue target is $4M, set on 2026-04-15.",
        fleet_id="ops",
        metadata={"team": "finance"},
        origin={"tokens_in": 900, "turns": 2},
    )
    caura.write("Lunch is at noon.", memory_type="semantic")

    assert (written.agent_id, written.tenant_id) == (AGENT, tenant.tenant_id)
    found = caura.search("revenue goal", fleet_ids=["ops"], filter_agent_id=AGENT)
    assert (found[0].id, found[0].metadata) == (written.id, {"team": "finance"})
    assert (len(found), found[0].similarity > 0.3) == (1, True)
    assert found.recall_tracked
    brief = caura.recall("What is the Q3 revenue target?", top_k=1)
    assert "$4M" in brief.summary
    assert [memory.id for memory in brief.supporting_memories] == [written.id]
    assert caura.health()["status"] == "ok"
    assert caura.stats().memory_count == 2


def test_it_understands_our_errors(caura, tenant):
    first = caura.write("Said once")

    with pytest.raises(CauraAPIError, match=f"Duplicate memory exists: {first.id}"):
        caura.write("Said once")
    with pytest.raises(AuthError):
        Caura(tenant.key, tenant_id="another", base_url=tenant.url).search("x")
