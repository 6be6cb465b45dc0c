"""What is only suspected stays active, labelled, and just below the later memory."""

import pytest

from tests.api import Api, at, contents, ids, ok, refused
from tests.knowledge.facts.steps import (
    conflicts,
    resolve,
    roll_back,
    rulings,
    settle,
    settled,
    statuses,
    undo,
)
from tests.lifecycle.erasure.steps import erase
from tests.lifecycle.porting.steps import exported, imported

OLD, NEW = "The gateway timeout is 30 seconds.", "The gateway timeout is 45 seconds."
MARCH, APRIL = "2026-03-01", "2026-04-02"


@pytest.fixture
def pair(alice):
    return alice.write(OLD, ts_valid_start=MARCH), settled(alice, NEW, ts_valid_start=APRIL)


def mark_on(api, memory):
    return api.read(memory)["perhaps_replaced_by"]


def confirm(api, memory, still_true, **more):
    body = {"memory_id": memory["id"], "still_true": still_true}
    return api.post("/compact/confirm_memory", json=body | more)


def test_it_is_labelled_with_both_dates_and_comes_just_below_the_later(acme, pair, alice, bob):
    old, new = pair
    bob.write("The gateway logs 30 fields every few seconds.")

    assert (statuses(bob, *pair), conflicts(acme)) == (["active", "active"], [])
    hits = bob.search(OLD, diagnostic=True)
    assert ids(hits)[:2] == [new["id"], old["id"]]
    assert [hit["perhaps_replaced_by"] for hit in hits] == [None, new["id"], None]
    assert hits[0]["score"] > hits[1]["score"] > hits[2]["score"]
    assert all(sum(h["score_parts"].values()) == pytest.approx(h["score"]) for h in hits)
    (only,) = bob.search(OLD, top_k=1)
    assert (only["id"], only["injected"]) == (new["id"], True)
    assert only["score"] == pytest.approx(hits[0]["score"], abs=1)
    assert ids(bob.search(OLD, valid_at="2026-03-15"))[0] == old["id"]

    question = {"query": OLD}
    label = f"{MARCH}, perhaps replaced"
    assert f"[2] {label} by [1] on {APRIL}" in ok(bob.post("/recall", json=question))["summary"]
    recalled = ok(bob.post("/compact/recall", json=question))["memories"]
    assert f"{label} on {APRIL}" in recalled[1]["caution"]
    (item,) = ok(bob.post("/memory/hydrate", json={"bead_ids": [old["id"]]}))["items"]
    assert item["bead"]["perhaps_replaced_by"] == new["id"]


def test_every_one_of_many_look_alikes_stays_findable(alice):
    texts = [f"The firewall blocks port {port}." for port in range(7001, 7016)]
    for text in texts:
        settled(alice, text)

    assert len(alice.list(status="active")) == len(texts)
    assert [text for text in texts if text not in contents(alice.search(text, top_k=2))] == []


@pytest.mark.parametrize("whose", ["more trusted", "pinned"])
def test_a_look_alike_does_not_get_above_a_firmer_fact(acme, alice, whose):
    author = acme.provision("chief", trust=2) if whose == "more trusted" else alice
    old, new = author.write(OLD, pinned=whose == "pinned"), settled(alice, NEW)
    bob = acme.provision("bob")

    assert ids(bob.search(OLD)) == [old["id"], new["id"]]
    assert (mark_on(bob, old), conflicts(acme)) == (new["id"], [])
    assert ok(confirm(bob, old, False))["outcome"] == "conflict"
    assert statuses(bob, old, new) == ["conflicted", "conflicted"]
    refused(bob.post(f"/conflicts/{conflicts(acme)[0]['id']}/resolve", json={"keep": "later"}), 403)


@pytest.mark.parametrize(("still_true", "status"), [(True, "active"), (False, "outdated")])
def test_a_reader_answers_in_one_call_and_that_can_be_taken_back(
    acme, pair, bob, still_true, status
):
    old, new = pair
    for take_back in (lambda: ok(undo(bob, rulings(bob)[0])), lambda: roll_back(acme, "bob")):
        ok(confirm(bob, old, still_true))
        settle()
        assert (statuses(bob, old), mark_on(bob, old)) == ([status], None)
        refused(confirm(bob, old, still_true), 409, "NOT_MARKED")

        take_back()
        settle()
        assert (statuses(bob, old), mark_on(bob, old)) == (["active"], new["id"])


def test_only_who_could_write_the_change_has_a_say(acme, alice, bob, carol):
    chief, visitor = acme.provision("chief", trust=2), acme.provision("visitor", "other", trust=2)
    old, _ = alice.write(OLD), settled(chief, NEW)
    reader = Api(ok(acme.post("/admin/tenant-keys", json={"read_only": True}), 201)["raw_key"])

    for still_true in (True, False):
        refused(confirm(carol, old, still_true), 404)
        for api in (visitor, reader):
            refused(confirm(api, old, still_true), 403)
        refused(confirm(bob, old, still_true, user_id="ann"), 403)
    refused(confirm(alice, old, True), 403, "AGENT_TRUST_TOO_LOW")
    refused(bob.post(f"/conflicts/{old['id']}/resolve", json={"keep": "earlier"}), 403)


def test_a_private_later_memory_cannot_retire_a_shared_one(alice, bob):
    old, _ = alice.write(OLD), settled(bob, NEW, visibility="scope_agent")

    refused(confirm(alice, old, False), 409, "NOT_MARKED")
    refused(confirm(bob, old, False), 409)


@pytest.mark.parametrize("fate", ["deleted", "rewritten", "rolled back", "erased", "superseded"])
def test_a_mark_lasts_only_as_long_as_the_later_memory(acme, alice, bob, fate):
    old, new, heir = alice.write(OLD), settled(bob, NEW), None
    if fate == "deleted":
        change = bob.delete(at(new)).headers["X-Change-Id"]
    elif fate == "rewritten":
        bob.edit(new, content="The gateway logs in JSON.")
    elif fate == "rolled back":
        change = roll_back(acme, "bob")["id"]
    elif fate == "erased":
        erase(acme, memory_ids=[new["id"]])
    else:
        heir = bob.write("Requests wait for ever.", supersedes_id=new["id"])["id"]
    settle()
    assert mark_on(alice, old) == heir

    if fate in ("deleted", "rolled back"):
        ok(acme.post(f"/changes/{change}/undo", json={}))
        settle()
        assert mark_on(alice, old) == new["id"]


def test_a_tenant_may_choose_to_retire_what_is_likely(acme, alice):
    acme.configure(upkeep={"contradictions": "retire"})

    assert statuses(alice, alice.write(OLD), settled(alice, NEW)) == ["outdated", "active"]


@pytest.mark.parametrize(
    "texts",
    [
        ("I live in Lisbon.", "I moved to Oslo."),
        ("The order total is 15 dollars.", "The order total is now 99 dollars."),
    ],
)
def test_another_run_may_speak_of_another_person_or_order(alice, texts):
    old, new = (settled(alice, text, run_id=f"run-{n}") for n, text in enumerate(texts))

    assert (statuses(alice, old), mark_on(alice, old)) == (["active"], new["id"])


def test_a_users_profile_and_next_session_have_the_label(alice):
    for user_id, number, text in (
        ("ann", 1, "I live in Lisbon."),
        ("ann", 2, "I live in Oslo."),
        ("ben", 3, "I live in Rome."),
    ):
        turn = {"session_id": "s", "turn_id": str(number), "user_id": user_id}
        ok(
            alice.post(
                "/memory/turn-finalized", json=turn | {"turns": [{"role": "user", "content": text}]}
            )
        )
    settle()

    profile = ok(alice.get("/users/ann/profile"))
    oslo, lisbon = profile["facts"]
    assert (oslo["perhaps_replaced_by"], lisbon["perhaps_replaced_by"]) == (None, oslo["id"])
    continuity = ok(alice.get("/memory/continuity", params={"user_id": "ann"}))
    for text in (profile["text"], continuity["text"]):
        assert text.index("Oslo") < text.index("perhaps replaced on") < text.index("Lisbon")
    refused(confirm(alice, lisbon, False, user_id="ben"), 404)
    ok(confirm(alice, lisbon, False, user_id="ann"))
    assert "Lisbon" not in ok(alice.get("/users/ann/profile"))["text"]


@pytest.mark.parametrize(("mode", "status"), [("mark", "active"), ("retire", "outdated")])
def test_what_0_1_0_retired_on_a_guess_returns_marked(acme, globex, alice, mode, status):
    acme.configure(upkeep={"contradictions": "retire"})
    guessed = [settled(alice, text) for text in (OLD, NEW, "The gateway timeout is 60 seconds.")]
    decided = alice.write("The batch size is 200.", pinned=True)
    settled(alice, "The batch size is 800.")
    ok(resolve(acme, *conflicts(acme), "later"))
    without_changes = [r for r in exported(acme) if r["record"] not in ("change", "effect")]
    for record in without_changes:
        record.pop("change_id", None)

    globex.configure(upkeep={"contradictions": mode})
    imported(globex, without_changes)
    settle()

    assert statuses(globex, *guessed, decided) == [status, status, "active", "outdated"]
    last = guessed[-1]["id"] if mode == "mark" else None
    assert [mark_on(globex, each) for each in guessed] == [last, last, None]
    assert (globex.read(guessed[0])["ts_valid_end"] is None) == (mode == "mark")


def test_two_numbered_records_are_two_subjects(alice):
    said = "Refunded order {} after the return arrived."
    first, _ = (settled(alice, said.format(number)) for number in (4108, 4113))

    assert alice.read(first)["perhaps_replaced_by"] is None


def test_saying_a_marked_fact_again_ends_its_mark(alice):
    on, off = (settled(alice, f"Maintenance mode is {state}.") for state in ("on", "off"))
    assert alice.read(on)["perhaps_replaced_by"] == off["id"]

    refused(alice.post("/memories", json={"content": on["content"]}), 409)
    settle()

    assert alice.read(on)["perhaps_replaced_by"] is None
