from bench import notes
from tests.api import at, ids, ok, refused
from tests.knowledge.facts.steps import roll_back, rulings, settle, settled, versions

FIRST = "The billing database is backed up to cold storage every night."
SECOND = "Backups of the billing database are encrypted with the vault key."
THIRD = "Restoring the nightly backup of the billing database needs two approvers."


def linked(api, memory):
    links = ok(api.get("/memory/links", params={"memory_id": memory["id"]}))["items"]
    return {end for link in links for end in (link["source_id"], link["target_id"])} - {
        memory["id"]
    }


def test_related_notes_are_linked_and_gain_tags_without_a_new_version(alice, bob):
    first, apart = settled(alice, FIRST), settled(alice, "Mira likes mushroom risotto.")
    second, third = settled(bob, SECOND), settled(bob, THIRD, metadata={"tags": ["Compliance"]})

    assert (linked(alice, first), linked(alice, apart)) == (set(ids([second, third])), set())
    (now,) = versions(alice, first)
    assert now["learned_tags"] == ["compliance", "billing", "database"]
    assert now["context"] == "Related to facts about compliance, billing and database."
    for name in ("content", "title", "metadata", "tags", "version"):
        assert now[name] == first[name]
    assert first["id"] in ids(alice.search("compliance"))

    # Its author has missed nothing that an edit could overwrite.
    alice.edit(first, weight=0.9, expected_version=1)
    refused(alice.patch(at(first), json={"weight": 0.1, "expected_version": 1}), 409)


def test_a_note_learns_nothing_from_what_is_narrower_or_less_trusted(acme, alice, bob):
    trusted = settled(acme.provision("chief", trust=2), FIRST)
    shared = settled(alice, SECOND, metadata={"tags": ["planted"]})
    settled(bob, THIRD, visibility="scope_agent", metadata={"tags": ["secret"]})

    assert alice.read(trusted)["learned_tags"] == []
    assert "secret" not in alice.read(shared)["learned_tags"]
    assert linked(alice, shared) == {trusted["id"]}


def test_what_a_note_learned_goes_with_its_teacher(acme, alice, bob):
    first = settled(alice, FIRST)
    settled(bob, THIRD, metadata={"tags": ["planted"]})
    assert alice.read(first)["learned_tags"] == ["planted"]

    roll_back(acme, "bob")
    after = alice.read(first)
    assert (after["learned_tags"], after["context"]) == ([], None)


def test_a_retracted_link_stays_away_and_a_rewrite_drops_the_others(alice):
    first, second, third = (settled(alice, text) for text in (FIRST, SECOND, THIRD))
    (link, _) = ok(alice.get("/memory/links", params={"memory_id": second["id"]}))["items"]
    ok(alice.delete(f"/memory/links/{link['id']}"), 204)
    ok(alice.set_status(second, "confirmed"))
    alice.edit(third, content="Mira likes mushroom risotto.")
    settle()

    assert linked(alice, first) == linked(alice, second) == set()


def test_a_tenant_can_turn_evolving_off(acme, alice):
    acme.configure(upkeep={"evolve_notes": False})
    first, *_ = (settled(alice, text) for text in (FIRST, SECOND, THIRD))

    assert (linked(alice, first), alice.read(first)["learned_tags"]) == (set(), [])


def test_a_template_links_nothing_but_a_shared_subject_does_and_a_change_is_marked(alice):
    texts = notes.templated(75)
    people = ["Ana Ruiz", "Bo Lind", "Chen Wei", "Dara Okoro", "Eli Stone", "Fay Noor"]
    texts += [f"{name} has signed the code of conduct." for name in people]
    texts += [f"db-0{n} is the primary database." for n in range(1, 6)]
    body = {"items": [{"content": text} for text in texts]}
    written = ok(alice.post("/memories/bulk", json=body, headers={"X-Bulk-Attempt-Id": "load"}))
    stored = dict(zip(texts, written["results"], strict=True))
    settle()

    assert not any(linked(alice, memory) for memory in stored.values())
    # Only here does another number name no other thing, but what has taken the same place.
    marked = {ruling["memory_id"] for ruling in rulings(alice)}
    assert marked == set(ids(stored[text] for text in texts[-5:-1]))

    service = next(text for text in texts if "billing-17 " in text)
    changed = settled(alice, notes.with_another_value(service))
    assert alice.read(stored[service])["perhaps_replaced_by"] == changed["id"]
    late = settled(alice, "The customer says that order 41 never reached the warehouse.")
    assert linked(alice, late) == {stored[texts[40]]["id"]}
