import pytest

from core.batching import flush_all
from tests.api import contents, ok
from tests.serving.server import eventually


@pytest.fixture
def notes(alice):
    alice.write_all(
        [
            "Backups run at 02:00",
            "The cafeteria serves soup on Mondays",
            "Our automobile fleet is insured by Helvetia",
            "Error E4417 means that the ledger is locked",
        ]
    )


def test_a_teammate_finds_by_meaning_with_no_word_in_common(bob, notes):
    best = bob.search("who covers the cars?")[0]

    assert best["content"] == "Our automobile fleet is insured by Helvetia"
    assert 0 < best["similarity"] < 1


def test_a_teammate_finds_by_keyword(bob, notes):
    assert "E4417" in bob.search("e4417")[0]["content"]


def test_top_k_and_its_alias(bob, notes):
    assert len(bob.search("x", top_k=2)) == len(bob.search("x", limit=2)) == 2


def test_min_similarity_is_a_floor_only_when_asked_for(bob, notes):
    assert len(bob.search("backups")) == 4
    assert contents(bob.search("backups", min_similarity=0.4)) == ["Backups run at 02:00"]


def test_filters(acme, alice, bob, carol):
    alice.write("Deploy plan", memory_type="plan", ts_valid_start="2025-06-01")
    bob.write("Deploy fact", status="pending", run_id="r1")
    carol.write("Deploy for all", visibility="scope_org")
    carol.write("Deploy for sales")

    def found(**filters):
        return set(contents(acme.search("deploy", **filters)))

    assert found(fleet_ids=["ops"]) == {"Deploy plan", "Deploy fact", "Deploy for all"}
    assert found(memory_type_filter="plan") == found(filter_agent_id="alice") == {"Deploy plan"}
    assert found(status_filter="pending") == found(run_id="r1") == {"Deploy fact"}
    assert found(caller_agent_id="carol") == {"Deploy for all", "Deploy for sales"}
    assert found(caller_agent_id="alice", filter_agent_id="carol") == {"Deploy for all"}
    assert "Deploy plan" not in found(valid_at="2025-01-01")


def test_an_agents_search_counts_as_a_use_soon_after(bob, notes):
    reply = ok(bob.post("/search", json={"query": "backups", "top_k": 1}))

    assert reply["recall_tracked"]
    assert eventually(lambda: bob.read(reply["items"][0])["recall_count"]) == 1


def test_a_diagnostic_or_unnamed_search_is_no_use(acme, bob, notes):
    for api, fields in [(bob, {"diagnostic": True}), (acme, {})]:
        assert not ok(api.post("/search", json={"query": "backups"} | fields))["recall_tracked"]
    flush_all()

    assert {memory["recall_count"] for memory in bob.list()} == {0}
