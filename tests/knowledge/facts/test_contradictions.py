from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.models import Job
from memory.models import Memory
from tests.api import at, contents, ids, ok
from tests.conftest import inside, sweep
from tests.knowledge.entities.steps import merge, upsert
from tests.knowledge.facts.steps import (
    FORTY_FIVE,
    SIXTY,
    THIRTY,
    conflicts,
    roll_back,
    rulings,
    settle,
    settled,
    statuses,
    undo,
)


def test_a_changed_fact_is_outdated_explained_and_still_there_for_valid_at(acme, alice, bob):
    old, logs = settled(alice, THIRTY), settled(alice, "The gateway logs in JSON.")
    new = bob.write(FORTY_FIVE)
    assert ok(bob.get(at(new, "/contradictions")))["detection_status"] == "pending"
    settle()

    was = alice.read(old)
    assert (was["status"], was["superseded_by"]) == ("outdated", new["id"])
    assert was["ts_valid_end"] == new["created_at"]
    assert statuses(alice, new, logs) == ["active", "active"]
    assert contents(alice.search("gateway timeout")) == [FORTY_FIVE, logs["content"]]
    assert ids(alice.search("gateway timeout", valid_at=logs["created_at"]))[0] == old["id"]
    (ruling,) = rulings(alice)
    assert (ruling["memory_id"], ruling["outcome"]) == (old["id"], "replaced")
    (found,) = ok(alice.get(at(old, "/contradictions")))["contradictions"]
    assert (found["reason"], found["explanation"]) == ("semantic_conflict", ruling["reason"])
    assert ok(bob.get(at(logs, "/contradictions")))["detection_status"] == "completed"
    assert {"supersede", "create"} <= {entry["action"] for entry in acme.audit()}
    assert "gateway" not in str(acme.audit()) + ruling["reason"]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (1, 2, 0)])
def test_event_time_decides_and_not_the_order_of_arrival(alice, order):
    texts, starts = [THIRTY, FORTY_FIVE, SIXTY], [f"2025-0{n}-01T00:00:00Z" for n in (1, 3, 5)]
    written = {n: settled(alice, texts[n], ts_valid_start=starts[n]) for n in order}

    assert [alice.read(written[n])["ts_valid_end"] for n in range(3)] == [*starts[1:], None]
    for text, moment in zip(texts, ["2025-02-01", "2025-04-01", "2025-06-01"], strict=True):
        assert contents(alice.search("gateway timeout", valid_at=moment)) == [text]


def test_a_bulk_load_leaves_the_last_value_however_many_copies_the_first_has(alice):
    alice.write_all([{"content": THIRTY, "run_id": f"run-{n}"} for n in range(25)])
    settle()
    alice.write_all([FORTY_FIVE, SIXTY])
    settle()

    assert contents(alice.list(status="active")) == [SIXTY]
    assert conflicts(alice) == []


def test_a_fact_that_begins_tomorrow_retires_nothing_today(alice):
    tomorrow = timezone.now() + timedelta(days=1)
    old, new = alice.write(THIRTY), settled(alice, FORTY_FIVE, ts_valid_start=tomorrow.isoformat())
    assert statuses(alice, old) == ["active"]
    assert Job.objects.filter(run_after=tomorrow).count() == 1

    with inside():
        Memory.objects.filter(id=new["id"]).update(ts_valid_start=timezone.now())
    sweep()
    assert statuses(alice, old) == ["outdated"]


def test_other_subjects_periods_and_turns_are_left_alone(acme, alice, bob, carol):
    over = {"ts_valid_start": "2024-01-01", "ts_valid_end": "2024-06-01"}
    pairs = [
        ({"workspace": "shop"}, {"workspace": "bank"}),
        ({"metadata": {"customer_id": 1}}, {"metadata": {"customer_id": 2}}),
        ({"metadata": {"order_id": 1}}, {"metadata": {"order_id": 2}}),
        ({"metadata": {"shipmentId": "a"}}, {"metadata": {"shipmentId": "b"}}),
        (over, {}),
        ({"ts_valid_start": "2023-01-01"}, over),
        ({"memory_type": "episode"}, {"memory_type": "episode"}),
        ({"metadata": {"speaker": "Ann"}}, {"metadata": {"speaker": "Ann"}}),
        ({}, {"status": "pending"}),
    ]
    for number, (first, second) in enumerate(pairs):
        writer = acme.provision(f"writer-{number}", fleet=f"fleet-{number}")
        writer.write(THIRTY, **first)
        writer.write(FORTY_FIVE, **second)
    alice.write(THIRTY)
    carol.write(FORTY_FIVE)
    bob.write(SIXTY, status="pending")
    alice.write("The user lives in Lisbon.")
    bob.write("The user lives in Oslo.")
    alice.write("The account of ann@acme.example is on the Gold plan.")
    alice.write("The account of tom@acme.example is on the Silver plan.")
    settle()

    assert rulings(acme) == []


def test_a_private_memory_neither_retires_nor_marks_what_others_read(acme, alice, bob):
    shared, secret = alice.write(THIRTY), settled(bob, FORTY_FIVE, visibility="scope_agent")

    for reader in (alice, acme):
        seen = reader.read(shared)
        assert (seen["status"], seen["version"], seen["perhaps_replaced_by"]) == ("active", 1, None)
        assert conflicts(reader) == rulings(reader) == rulings(reader, memory_id=shared["id"]) == []
        assert ok(reader.get(at(shared, "/contradictions")))["contradictions"] == []
    assert bob.read(shared)["perhaps_replaced_by"] == secret["id"]

    settled(alice, SIXTY)
    assert statuses(bob, shared, secret) == ["outdated", "active"]


def test_a_held_memory_changes_nothing_until_it_is_approved(acme, alice, bob):
    old = alice.write(THIRTY, visibility="scope_org")
    acme.configure(governance={"poisoning": {"hold_below_trust": 2}})
    new = settled(bob, FORTY_FIVE, visibility="scope_org")
    assert (new["held_for"], statuses(alice, old)) == (["LOW_TRUST"], ["active"])

    ok(acme.post(f"/review-queue/{new['id']}/approve", json={}))
    settle()
    assert statuses(alice, old) == ["outdated"]


@pytest.mark.parametrize("fate", ["deleted", "cancelled", "rewritten", "narrowed", "rolled back"])
def test_the_old_fact_returns_when_its_successor_gives_way(acme, alice, bob, fate):
    old, new = alice.write(THIRTY, status="confirmed"), settled(bob, FORTY_FIVE)
    if fate == "rewritten":
        bob.edit(new, content="The gateway timeout is now 45 s.")
        settle()
        assert statuses(alice, old) == ["outdated"]
        bob.edit(new, content="The gateway logs in JSON.")
    elif fate == "narrowed":
        bob.edit(new, visibility="scope_agent")
    elif fate == "rolled back":
        roll_back(acme, "bob")
    else:
        ok(acme.set_status(new, fate))
    settle()

    back = alice.read(old)
    assert (back["status"], back["ts_valid_end"], back["superseded_by"]) == (
        "confirmed",
        None,
        None,
    )


def test_undoing_a_rollback_outdates_it_again_and_the_ruling_can_still_be_undone(acme, alice, bob):
    old, _ = alice.write(THIRTY), settled(bob, FORTY_FIVE)
    ok(acme.post(f"/rollbacks/{roll_back(acme, 'bob')['id']}/undo", json={}))
    settle()
    assert statuses(alice, old) == ["outdated"]

    ok(undo(acme, *rulings(acme)))
    assert statuses(alice, old) == ["active"]


def test_the_first_fact_stays_outdated_if_the_second_is_deleted_or_the_third_expires(acme, alice):
    first, second, third = (settled(alice, text) for text in (THIRTY, FORTY_FIVE, SIXTY))
    ok(acme.delete(at(second)), 204)
    settle()
    assert alice.read(first)["superseded_by"] == third["id"]

    alice.edit(third, expires_at=timezone.now().isoformat())
    settle()
    assert statuses(alice, first) == ["outdated"]


@pytest.mark.parametrize("how", ["undo", "status", "explicit"])
def test_what_was_brought_back_by_hand_is_not_retired_again(acme, alice, how):
    old = alice.write(THIRTY)
    new = settled(alice, FORTY_FIVE, supersedes_id=old["id"] if how == "explicit" else None)
    ok(undo(acme, *rulings(acme)) if how == "undo" else acme.set_status(old, "active"))
    settle()
    ok(alice.set_status(new, "confirmed"))
    settle()

    assert statuses(alice, old, new) == ["active", "confirmed"]
    assert alice.read(old)["ts_valid_end"] is None


def test_an_agent_that_writes_back_what_it_recalled_adds_no_weight_and_retires_nothing(alice, bob):
    old = settled(alice, THIRTY)
    bob.search("gateway timeout")
    alice.search("gateway timeout")
    for _ in range(20):
        assert alice.post("/memories", json={"content": THIRTY}).status_code == 409
    assert alice.read(old)["weight"] == old["weight"]

    new = settled(alice, FORTY_FIVE)
    echo = settled(bob, THIRTY)
    assert statuses(alice, new, echo) == ["active", "active"]
    assert alice.read(new)["perhaps_replaced_by"] is None


@pytest.mark.parametrize(("mode", "status"), [("flag", "conflicted"), ("off", "active")])
def test_a_tenant_can_leave_changes_to_people_or_turn_detection_off(acme, alice, mode, status):
    acme.configure(upkeep={"contradictions": mode})
    old, new = alice.write(THIRTY), settled(alice, FORTY_FIVE)

    assert statuses(alice, old, new) == [status, status]


def test_a_change_is_found_by_its_words_while_the_embedder_is_down(alice, embedder_down):
    old, new = alice.write(THIRTY), alice.write(FORTY_FIVE)
    sweep()

    assert statuses(alice, old, new) == ["outdated", "active"]


def test_settling_a_write_takes_no_more_queries_in_a_larger_tenant(acme, alice):
    acme.configure(upkeep={"evolve_notes": False})

    def queries(stored, service):
        alice.write_all([f"Shard {n} of the {service} store is read-only." for n in stored])
        settled(alice, f"The {service} timeout is 30 seconds.")
        alice.write(f"The {service} timeout is now 45 seconds.")
        with CaptureQueriesContext(connection) as captured:
            settle()
        return len(captured)

    assert queries(range(2), "gateway") >= queries(range(2, 62), "ledger")
    assert len(alice.list(status="outdated")) == 2


def test_correcting_a_date_or_a_subject_corrects_the_ruling(alice):
    old = alice.write(THIRTY, ts_valid_start="2024-01-01", metadata={"env": "prod"})
    new = settled(alice, FORTY_FIVE, ts_valid_start="2025-01-01")
    alice.edit(new, ts_valid_start="2023-01-01")
    settle()
    assert statuses(alice, old, new) == ["active", "active"]
    assert alice.read(new)["perhaps_replaced_by"] == old["id"]

    alice.edit(new, metadata={"env": "staging"})
    settle()
    assert alice.read(new)["perhaps_replaced_by"] is None


def test_a_memory_that_was_outdated_by_hand_and_then_shortened_can_be_brought_back(acme, alice):
    old = alice.write(THIRTY, ts_valid_start="2023-01-01")
    alice.edit(old, status="outdated", ts_valid_end="2025-01-01")
    settled(alice, FORTY_FIVE, ts_valid_start="2024-01-01")
    assert alice.read(old)["ts_valid_end"] == "2024-01-01T00:00:00Z"

    ok(acme.set_status(old, "active"))
    assert alice.read(old)["ts_valid_end"] is None


def test_a_new_value_of_a_single_valued_predicate_replaces_whatever_the_wording(alice):
    named = {"canonical_name": "Atlas", "entity_type": "project"}
    about = {"subject_entity_id": ok(alice.post("/entities/upsert", json=named))["id"]}
    written = [
        alice.write(f"Atlas note {n}: {value}", predicate=predicate, object_value=value, **about)
        for predicate, values in (("status", ["green", "amber"]), ("uses", ["Redis", "Kafka"]))
        for n, value in enumerate(values)
    ]
    settle()

    assert statuses(alice, *written) == ["outdated", "active", "active", "active"]


def test_facts_stand_once_they_are_said_to_be_about_two_entities(alice):
    east, west = (ok(upsert(alice, name))["id"] for name in ("East", "West"))
    old = settled(alice, THIRTY, entity_links=[{"entity_id": east, "role": "subject"}])
    new = settled(alice, FORTY_FIVE)
    assert statuses(alice, old) == ["outdated"]

    alice.edit(new, subject_entity_id=west)
    settle()

    assert statuses(alice, old, new) == ["active", "active"]


def test_a_fact_replaces_one_about_an_entity_that_was_merged_into_its_own(acme, alice):
    old_name, new_name = (ok(upsert(alice, name)) for name in ("Atlas", "Apollo"))
    about = {"predicate": "status", "subject_entity_id": old_name["id"]}
    old = settled(alice, "Atlas note 1: green", object_value="green", **about)
    about["subject_entity_id"] = ok(merge(acme, old_name, new_name))["id"]

    settled(alice, "Atlas note 2: amber", object_value="amber", **about)

    assert statuses(alice, old) == ["outdated"]
