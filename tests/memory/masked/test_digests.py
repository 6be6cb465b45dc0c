"""Masked values stay distinct, and can be found and erased, though nobody can test a guess."""

import json

import pytest

from memory.models import Memory
from tests.api import at, ids, ok, refused
from tests.conftest import inside
from tests.knowledge.causes.steps import tell
from tests.knowledge.facts.steps import rulings, run, settle, settled, statuses
from tests.lifecycle.erasure.steps import erase, preview
from tests.lifecycle.porting.steps import exported, imported
from tests.lifecycle.recovery.steps import fleetlore

ANN, BEN = "ann@example.com", "ben@example.com"
A, B = "203.0.113.7", "198.51.100.23"


def found(acme, value):
    return set(ids(preview(acme, phrase=value)["memories"]))


@pytest.mark.parametrize(
    ("written", "asked", "other"),
    [
        ("Write to Ann@Example.com today.", "mailto:ann@example.com", "joann@example.com"),
        ("Call +1 415 555 0100.", "(415) 555-0100", "+1 615 555 0100"),
        ("Call 020 7946 0958.", "+44 20 7946 0958", "020 7946 0959"),
        ("Desk: +44 20 7946 0111 x12", "+44 20 7946 0111", "+1 207 946 0111"),
        ("Ask _ann@example.com_ first.", "ann@example.com", "ann_@example.com"),
        ("Phone: 5550100", "555 0100", "555 0101"),
        ("IBAN DE89 3704 0044 0532 0130 00", "de89370400440532013000", "DE89 3704"),
        ("She logged in from 2a02:8108:0:0::1f.", "2A02:8108::1F", "2a02:8108::1e"),
    ],
)
def test_the_tenant_finds_a_value_however_it_is_written(acme, alice, written, asked, other):
    memory = alice.write(written)

    assert "«" in memory["content"]
    assert found(acme, asked) == set(ids(acme.list(masked_value=asked))) == {memory["id"]}
    assert (found(acme, other), acme.list(masked_value=other)) == (set(), [])


def test_an_erasure_takes_all_that_held_the_value_also_after_a_restore(acme, alice, tmp_path):
    empty, full = tmp_path / "empty.zip", tmp_path / "full.zip"
    fleetlore("backup", empty, "--tenant=acme")
    note = alice.write(f"Mail {ANN} on Monday.")
    corrected = alice.edit(alice.write(f"The buyer is {ANN}."), content=f"The buyer is {BEN}.")
    document = {"collection": "crm", "doc_id": "1", "data": {"people": [{ANN: "pays late"}]}}
    hers = [
        note,
        corrected,
        alice.write("Mail «EMAIL» on Tuesday.", supersedes_id=note["id"]),
        alice.write("She likes tea.", metadata={"contact": {"email": ANN}}),
        alice.write("She has a cat.", run_id=ANN),
        alice.write("I am allergic to nuts.", user_id=ANN),
        alice.write(f"{'A long story. ' * 300} It ends with {ANN}."),
        ok(alice.post("/documents", json=document)),
        {"id": tell(alice, f"We decided to refund {ANN}.")["bead_id"]},
    ]
    his = alice.write(f"Mail {BEN} on Monday.")
    assert found(acme, ANN) == set(ids(hers))
    fleetlore("backup", full, "--tenant=acme")
    fleetlore("restore", empty, "--replace")

    erase(acme, phrase=ANN)
    fleetlore("restore", full, "--replace")

    with inside():
        assert [str(memory.id) for memory in Memory.objects.all()] == [his["id"]]


def test_the_preview_counts_the_masked_memories_that_it_cannot_match(acme, alice, globex):
    old, edited = alice.write(f"Mail {ANN}."), alice.write(f"Ask {BEN}.")
    alice.write("Call +1 415 555 0100.")
    alice.write("I am tall.", user_id=BEN)
    with inside():
        Memory.objects.update(masked_values={})
    alice.edit(edited, metadata={"cc": "cy@example.com"})
    new = alice.write(f"{ANN} has paid.")

    shown = preview(acme, phrase=ANN)

    assert (ids(shown["memories"]), shown["unmatched_masked"]) == ([new["id"]], 2)
    assert "and stay: 2" in shown["warnings"][0]
    assert preview(acme, phrase="Ann Lee")["warnings"] == []
    assert "the value alone" in preview(acme, phrase=f"Ann <{ANN}>")["warnings"][1]
    imported(globex, exported(acme))
    assert preview(globex, phrase=ANN)["unmatched_masked"] == 3
    assert alice.read(old)["content"] == "Mail «EMAIL»."


def test_two_facts_about_two_values_are_two_and_a_correction_works(acme, alice):
    first = settled(alice, f"The staging server is at {A}.")
    second = settled(alice, f"The staging server is at {B}.")
    assert alice.read(first)["perhaps_replaced_by"] == second["id"]

    plans = [settled(alice, f"{who} is on the Pro plan.") for who in (ANN, BEN)]
    settled(alice, f"{ANN} is now on the Basic plan.")
    assert statuses(alice, *plans) == ["outdated", "active"]
    assert alice.read(plans[1])["perhaps_replaced_by"] is None

    copies = [
        settled(alice, f"Invoices go to {who}", run_id=run) for run, who in [("1", ANN), ("2", ANN)]
    ]
    run(acme, "crystallize")
    assert sorted(statuses(alice, *copies)) == ["active", "archived"]
    assert statuses(alice, first, second) == ["active", "active"]


def what_a_guess_shows(acme, guess):
    """All that Bob sees, when he tries a value against what Alice has written."""
    alice, bob = (acme.provision(name, fleet=guess, trust=3) for name in (f"a{guess}", f"b{guess}"))
    value = {"right": ANN, "wrong": BEN}[guess]

    def claim(agent, subject, address):
        source = agent.write(f"The contact of {subject} is {address}.", memory_type="episode")
        body = {"subject": subject, "predicate": "contact", "value": address}
        reply = agent.post("/claims", json=body | {"source_id": source["id"], "quote": address})
        settle()
        return reply

    secret = settled(alice, f"Invoices go to {ANN}.", metadata={"cc": ANN})
    plain = settled(alice, f"Refunds go to {ANN}.")
    claims = [claim(alice, guess, ANN).json(), claim(alice, ANN, guess).json()]
    tried = [
        settled(bob, f"Invoices go to {value}.", metadata={"cc": value}),
        settled(bob, f"Refunds go to {value}."),
    ]
    replies = [claim(bob, guess, value), claim(bob, value, "other")]
    run(acme, "crystallize")
    seen = [bob.read(each) for each in (secret, plain, *tried, *claims)]
    edits = [
        bob.edit(secret, metadata={"cc": value}),
        bob.edit(plain, content=f"Refunds go to {value}."),
    ]
    refused(bob.get("/memories", params={"masked_value": value}), 403)
    return (
        [(each["status"], bool(each["perhaps_replaced_by"])) for each in seen],
        [reply.status_code for reply in replies],
        [after["version"] - before["version"] for before, after in zip(seen, edits, strict=False)],
        [[r["outcome"] for r in rulings(bob, memory_id=each["id"])] for each in seen],
    )


def test_a_right_guess_at_another_authors_value_looks_like_a_wrong_one(acme):
    assert what_a_guess_shows(acme, "right") == what_a_guess_shows(acme, "wrong")


def test_no_reply_or_export_has_a_digest(acme, alice):
    memory = alice.edit(alice.write(f"Mail {ANN}."), content=f"Mail {BEN}.")
    (change,) = ok(acme.get("/changes", params={"kind": "edit"}))["items"]
    paths = [at(memory), at(memory, "/versions"), f"/changes/{change['id']}", "/audit-log"]

    shown = json.dumps([exported(acme), *(ok(acme.get(path)) for path in paths)])

    with inside():
        stored = Memory.objects.get()
        states = [stored, *stored.versions.all()]
    digests = {
        v["digest"] for state in states for some in state.masked_values.values() for v in some
    }
    assert len(digests) == 2
    assert not any(digest in shown for digest in digests)
