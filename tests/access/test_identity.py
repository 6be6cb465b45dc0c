import pytest

from tests.api import Api, at, contents, ok, refused


@pytest.mark.parametrize(
    "call",
    [
        lambda api, m: api.post("/memories", json={"content": "Signed as Bob", "agent_id": "bob"}),
        lambda api, m: api.bulk(["Signed as Bob"], agent_id="bob"),
        lambda api, m: api.get("/memories", params={"agent_id": "bob"}),
        lambda api, m: api.get("/memories", headers={"X-Agent-ID": "bob"}),
        lambda api, m: api.get("/memories/stats", params={"agent_id": "bob"}),
        lambda api, m: api.get(at(m), params={"agent_id": "bob"}),
        lambda api, m: api.patch(at(m), params={"agent_id": "bob"}, json={"weight": 1}),
        lambda api, m: api.delete(at(m), params={"agent_id": "bob"}),
        lambda api, m: api.delete("/memories", params={"agent_id": "bob"}),
        lambda api, m: api.post("/search", json={"query": "x", "caller_agent_id": "bob"}),
        lambda api, m: api.post("/search", json={"query": "x", "filter_agent_id": "bob"}),
        lambda api, m: api.post("/recall", json={"query": "x", "caller_agent_id": "bob"}),
    ],
)
def test_an_agent_key_cannot_name_another_agent(acme, bob, call):
    chief = acme.provision("chief", trust=3)

    refused(call(chief, bob.write("Bob's note")), 403, "AGENT_IDENTITY_MISMATCH")


def test_hidden_and_missing_look_the_same(alice, bob):
    hidden = alice.write("A private note", visibility="scope_agent")
    missing = {"id": "00000000-0000-7000-8000-000000000000"}

    assert refused(bob.get(at(hidden)), 404) == refused(bob.get(at(missing)), 404)


def test_a_private_memory_leaves_no_trace_for_a_peer(alice, bob):
    old = alice.write("The vault is in the basement")
    bob.write("Which zircon-77 vault do we use?")
    question = {"query": "zircon-77 vault", "diagnostic": True}
    alice.set_status(old, "archived")
    before = ok(bob.post("/search", json=question))
    alice.set_status(old, "active")

    secret = alice.write(
        "The zircon-77 vault moved", visibility="scope_agent", supersedes_id=old["id"]
    )

    after = ok(bob.post("/search", json=question))
    assert contents(after["items"]) == contents(before["items"])
    assert after["items"][0]["score"] == pytest.approx(before["items"][0]["score"])
    for path in (at(old), at(old, "/contradictions"), at(old, "/versions"), "/memories"):
        assert secret["id"] not in bob.get(path).text
    assert "moved" not in bob.post("/recall", json={"query": "zircon-77"}).text
    assert alice.read(old)["superseded_by"] == secret["id"]


def test_sharing_a_memory_does_not_share_its_private_past(alice, bob):
    memory = alice.write("Draft: blame Bob", visibility="scope_agent")
    alice.edit(memory, content="The outage had several causes", visibility="scope_team")

    assert contents(ok(bob.get(at(memory, "/versions")))) == ["The outage had several causes"]
    assert len(ok(alice.get(at(memory, "/versions")))) == 2


def test_an_agent_cannot_publish_into_the_fleet_that_it_left(acme, alice):
    memory = alice.write("Kept from my old job", visibility="scope_agent")
    ok(acme.patch("/agents/alice/trust", json={"trust_level": 1, "fleet_id": "sales"}))

    refused(alice.patch(at(memory), json={"visibility": "scope_team"}), 403)


def test_fleets_match_exactly(acme):
    for fleet in ("ops_eu", "ops-eu", "ops_eu2", "OPS_EU", "ops%"):
        acme.write(f"Runbook of {fleet}", agent_id=f"agent of {fleet}", fleet_id=fleet)

    for fleet in ("ops_eu", "ops%"):
        reader = acme.provision(f"reader of {fleet}", fleet=fleet)
        expected = [f"Runbook of {fleet}"]
        assert contents(reader.search("runbook")) == contents(reader.list()) == expected
        assert contents(acme.search("runbook", fleet_ids=[fleet])) == expected
        assert contents(acme.list(fleet_id=fleet)) == expected


@pytest.mark.parametrize("fleets", [["sales"], ["ops", "sales"]])
def test_asking_for_another_fleet_is_refused(alice, fleets):
    search = alice.post("/search", json={"query": "x", "fleet_ids": fleets})

    refused(search, 403, "FLEET_SCOPE_FORBIDDEN")
    refused(alice.get("/memories", params={"fleet_id": "sales"}), 403, "FLEET_SCOPE_FORBIDDEN")
    refused(alice.get("/memories", params={"scope": "all"}), 403, "AGENT_TRUST_TOO_LOW")


def test_a_first_write_registers_the_agent_in_the_fleet_that_it_names(acme):
    acme.write("First words", agent_id="planner@host:1", fleet_id="ops")

    agent = ok(acme.get("/agents/planner@host:1"))
    assert (agent["trust_level"], agent["fleet_id"]) == (1, "ops")
    assert acme.write("Second words", agent_id="planner@host:1")["fleet_id"] == "ops"
    elsewhere = {"content": "Third words", "agent_id": "planner@host:1", "fleet_id": "sales"}
    refused(acme.post("/memories", json=elsewhere), 403, "FLEET_SCOPE_FORBIDDEN")


def test_an_identified_search_registers_the_agent(acme):
    acme.search("anything", caller_agent_id="scout", fleet_ids=["ops"])

    assert ok(acme.get("/agents/scout"))["fleet_id"] == "ops"


def test_an_unknown_agent_changes_nothing(acme, alice):
    memory = alice.write("For everyone", visibility="scope_org")

    reply = acme.patch(at(memory), params={"agent_id": "ghost"}, json={"weight": 1})

    refused(reply, 403, "AGENT_NOT_REGISTERED")
    refused(acme.get("/agents/ghost"), 404)


def test_an_agent_with_no_home_cannot_pick_one(acme, alice):
    alice.write("Only for ops")
    drifter = acme.provision("drifter", fleet=None)

    refused(drifter.post("/memories", json={"content": "Let me in", "fleet_id": "ops"}), 403)
    refused(drifter.post("/search", json={"query": "ops", "fleet_ids": ["ops"]}), 403)
    assert drifter.search("ops") == []


def test_a_tenant_key_must_name_the_author(acme):
    error = refused(acme.post("/memories", json={"content": "By nobody"}), 422)

    assert "agent_id" in error["message"]


def test_claiming_trust_in_a_request_gives_none(alice):
    refused(alice.post("/memories", json={"content": "Skip review", "trust": "admin"}), 422)
    refused(alice.patch("/agents/alice/trust", json={"trust_level": 3}), 403)

    assert alice.write("Skip review", metadata={"trust": "admin"})["agent_trust"] == 1


def test_whoami_describes_each_kind_of_caller(operator, acme, alice):
    def whoami(client):
        reply = ok(client.get("/whoami"))
        return reply["auth_mode"], reply["tenant_id"], reply["agent_id"], reply["trust_level"]

    assert whoami(Api()) == (None, None, None, None)
    assert whoami(operator) == ("operator", None, None, None)
    assert whoami(acme) == ("tenant", "acme", None, None)
    assert whoami(alice) == ("agent", "acme", "alice", 1)


def test_a_refused_first_write_registers_nobody(acme, alice):
    missing = "00000000-0000-7000-8000-000000000000"
    body = {"content": "x", "agent_id": "new", "fleet_id": "typo", "supersedes_id": missing}

    refused(acme.post("/memories", json=body), 404)

    assert acme.write("x", agent_id="new", fleet_id="ops")["fleet_id"] == "ops"


def test_a_search_never_gives_a_known_agent_a_home(acme):
    acme.provision("nomad", fleet=None)
    body = {"query": "x", "filter_agent_id": "nomad", "fleet_ids": ["ops"]}

    refused(acme.post("/search", json=body), 403)


def test_what_an_administrator_deleted_is_hidden_from_peers(acme, alice, bob):
    ok(acme.delete(at(alice.write("Should never have been said"))), 204)

    assert bob.list(include_deleted=True) == bob.list(status="deleted") == []


def test_a_delete_does_not_ignore_its_body(acme, alice):
    memory = alice.write("Mine alone", visibility="scope_agent")

    refused(acme.request("DELETE", at(memory), json={"agent_id": "bob"}), 422)
