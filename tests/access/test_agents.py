from tests.api import contents, ok, refused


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
