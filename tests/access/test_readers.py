"""Readers never change unless someone asks for that."""

from tests.api import at, contents, ids, ok, refused
from tests.doors.tools import use
from tests.knowledge.causes.steps import hydrate, tell
from tests.knowledge.facts.steps import settle

PRIVATE = {"visibility": "scope_agent"}


def readers(memory):
    return memory["visibility"], memory["fleet_id"]


def test_a_successor_of_a_private_memory_is_private_through_every_door(alice, bob):
    last = alice.write("My salary is 90k", **PRIVATE)["id"]
    last = alice.write("My salary is 91k", supersedes_id=last, fleet_id="ops")["id"]
    last = use(alice, "caura_write", content="My salary is 92k", supersedes_id=last)["id"]
    (last,) = alice.write_all([{"content": "My salary is 93k", "supersedes_id": last}])
    last = use(alice, "replace_memory", memory_id=last, content="My salary is 94k")["memory_id"]
    assert (bob.list(), len(alice.list())) == ([], 5)

    alice.write("My salary is 95k", supersedes_id=last, visibility="scope_team")
    assert contents(bob.search("salary")) == ["My salary is 95k"]


def test_a_successor_keeps_the_fleets_that_read_the_old_one(acme, alice, carol):
    hours = alice.write("Office closes at 5pm", visibility="scope_org")
    alice.write("Office closes at 6pm", supersedes_id=hours["id"])
    assert contents(carol.search("office")) == ["Office closes at 6pm"]

    chief, drifter = acme.provision("chief", "sales", trust=3), acme.provision("drifter", None)
    of_ops, of_none = alice.write("Deploy on Monday"), drifter.write("Lunch is at noon")
    ok(acme.patch("/agents/drifter/trust", json={"trust_level": 1, "fleet_id": "ops"}))
    for writer, old in ((chief, of_ops), (drifter, of_none)):
        new = writer.write(f"No longer: {old['content']}", supersedes_id=old["id"])
        assert readers(new) == readers(old)


def test_a_revised_turn_keeps_its_readers_even_if_they_were_narrowed_later(alice, bob):
    tell(alice, "My salary is 90k.", turn_id="a", **PRIVATE)
    revised = tell(alice, "My salary is 95k.", turn_id="a")
    alice.edit({"id": tell(alice, "My bonus is 5k.", turn_id="b")["bead_id"]}, **PRIVATE)
    tell(alice, "My bonus is 6k.", turn_id="b")
    assert bob.list() == []
    assert hydrate(alice, revised["bead_id"])["items"][0]["turn"]

    shared = tell(alice, "My salary is 95k.", turn_id="a", visibility="scope_team")
    assert ids(bob.list()) == shared["bead_ids"]
    assert tell(alice, "My salary is 95k.", turn_id="a", visibility="scope_team")["duplicate"]
    assert not tell(alice, "My salary is 95k.", turn_id="a", **PRIVATE)["duplicate"]
    assert bob.search("salary") == []


def test_what_quotes_another_fleet_is_read_only_while_that_fleet_is(acme, alice, carol):
    def set_trust(level):
        ok(acme.patch("/agents/alice/trust", json={"trust_level": level}))

    for day in ("Monday", "Tuesday", "Friday"):
        carol.write(f"The Zircon deal failed on {day}, since its invoice timed out.")
    set_trust(2)
    found = ok(alice.post("/insights/generate", json={"focus": "failures", "scope": "all"}))
    insight = {"id": found["findings"][0]["insight_memory_id"]}
    alice.write("In short: Zircon. " * 200, derived_from=[insight["id"]])
    settle()

    set_trust(1)
    refused(alice.get(at(insight)), 404)
    assert alice.search("Zircon") == alice.list(include_deleted=True) == []
    assert ok(alice.get("/entities")) == []
    explained = ok(acme.get(f"/agents/alice/access/{insight['id']}"))
    assert explained["read"]["rule"] == "derived_from_hidden"

    set_trust(2)
    assert "Zircon" in alice.read(insight)["content"]
    for source in carol.list():
        carol.edit(source, **PRIVATE)
    assert insight["id"] not in ids(alice.list(include_deleted=True))


def test_no_successor_leaves_a_reader_of_the_old_memory_with_neither(alice, carol):
    old = alice.write("Office closes at 5pm", visibility="scope_org", metadata={"site": "Oslo"})
    link = {"source_id": alice.write("Doors shut at six")["id"], "target_id": old["id"]}

    refused(alice.post("/memory/links", json=link | {"relation": "supersedes"}), 409)
    use(alice, "replace_memory", memory_id=old["id"], content="Office closes at 6pm")

    found = carol.search("office", metadata_filter={"site": "Oslo"})
    assert contents(found) == ["Office closes at 6pm"]
