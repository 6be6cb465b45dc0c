from core.actor import Actor, Credential
from governance import agents
from memory.writing import creating
from tests.api import at, contents, ok, refused
from tests.knowledge.causes.steps import roll_back, tell
from tests.knowledge.facts.steps import settle
from tests.lifecycle.erasure.steps import erase
from tests.lifecycle.recovery.steps import faults, fleetlore
from tests.skills.steps import approved, installable


def names(reply):
    return [agent["agent_id"] for agent in ok(reply)]


def test_agents_and_fleets_are_listed_within_the_readers_rights(acme, alice, bob, carol):
    assert names(acme.get("/agents")) == ["alice", "bob", "carol"]
    assert names(acme.get("/agents", params={"fleet_id": "sales"})) == ["carol"]
    assert names(alice.get("/agents")) == ["alice", "bob"]
    refused(alice.get("/agents/carol"), 404)
    assert ok(alice.get("/fleets")) == [{"fleet_id": "ops", "agent_count": 2}]
    assert len(ok(acme.get("/fleets"))) == 2


def test_a_change_of_trust_holds_from_the_next_request(acme, alice, carol):
    carol.write("Sales closes on Friday")
    assert alice.search("sales") == []

    ok(acme.patch("/agents/alice/trust", json={"trust_level": 2}))

    assert contents(alice.search("sales")) == ["Sales closes on Friday"]
    assert acme.audit(resource_id="alice")[0]["detail"] == {"trust_level": [1, 2]}


def test_deleting_an_agent_ends_its_keys_for_good_and_keeps_its_memories(acme, alice, bob):
    memory = alice.write("Deploys are on Tuesday")

    ok(acme.delete("/agents/alice"), 204)
    acme.provision("alice")

    refused(alice.get("/memories"), 401)
    assert bob.read(memory)["agent_id"] == "alice"


def test_only_the_tenant_deletes_agents(acme, alice):
    refused(acme.provision("chief", trust=3).delete("/agents/alice"), 403)


def test_memories_carry_their_authors_display_name(acme):
    planner = acme.provision("planner", display_name="The Planner")

    assert planner.write("Plans are cheap")["agent_display_name"] == "The Planner"


def test_a_new_agent_inherits_nothing_from_a_deleted_namesake(acme, alice, bob, tmp_path):
    def leave_things(agent):
        note = {"content": "The vault code is kept in Zircon", "visibility": "scope_agent"}
        written = ok(agent.post("/memories", json=note, headers={"Idempotency-Key": "k"}), 201)
        turn = tell(agent, "We decided on Zircon.", turn_id="t", visibility="scope_agent")
        assert not turn["duplicate"]
        return written

    private = leave_things(alice)
    shared = alice.write("Zircon was first", visibility="scope_agent")
    alice.edit(shared, content="For all to read", visibility="scope_org")
    approved(acme, alice, document={"visibility": "scope_agent"})
    rule = {"doc_id": "r", "title": "T", "content": "Zircon", "scope": "agent", "weight": "low"}
    ok(alice.post("/keystones", json=rule | {"agent_id": "alice", "fleet_id": "ops"}))
    settle()
    fleetlore("backup", tmp_path / "b.zip", "--tenant=acme")

    ok(acme.delete("/agents/alice"), 204)
    assert "Zircon" not in str(acme.search("Zircon", caller_agent_id="alice", fleet_ids=["ops"]))
    heir = acme.provision("alice")
    for is_restored in (False, True):
        if is_restored:
            fleetlore("restore", tmp_path / "b.zip", "--replace")
        for path in ("/memories", "/entities", "/keystones", at(shared, "/versions")):
            assert "Zircon" not in heir.get(path).text, path
        assert (installable(heir), heir.list(written_by="alice")) == ({}, [])
        refused(heir.patch(at(shared), json={"weight": 1}), 403)
        assert leave_things(heir)["id"] != private["id"]

    ok(acme.delete("/agents/alice"), 204)
    assert faults() == ""
    assert acme.read(private)["agent_id"] == bob.list(written_by="alice")[0]["agent_id"] == "alice"
    assert len(roll_back(acme, "alice")["written"]) == 5
    assert erase(acme, agent_id="alice")["counts"]["memories"] == 5


def test_a_write_that_outlasts_its_agent_is_refused(acme, alice, monkeypatch):
    embed = creating.embed_passages

    def delete_meanwhile(passages):
        agents.delete_agent(actor=Actor(Credential.SYSTEM, "acme"), agent_id="alice")
        embed(passages)

    monkeypatch.setattr(creating, "embed_passages", delete_meanwhile)

    refused(alice.post("/memories", json={"content": "Late"}), 403, "AGENT_NOT_REGISTERED")
