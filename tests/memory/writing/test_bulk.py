import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api import contents, ok, refused


def statuses(reply):
    return [result["status"] for result in reply["results"]]


def test_a_batch_answers_for_each_item(alice):
    reply = ok(alice.bulk(["First", "", "Third", 7, {"content": "x", "flete": "red"}]), 207)

    assert statuses(reply) == ["created", "error", "created", "error", "error"]
    assert (reply["created"], reply["duplicates"], reply["errors"]) == (2, 0, 3)
    assert reply["results"][1]["error"].startswith("items.1.content:")
    assert "flete" in reply["results"][4]["error"]
    assert contents(alice.list()) == ["Third", "First"]


def test_a_batch_in_which_all_fail_is_a_200(alice):
    assert ok(alice.bulk(["", " "]))["errors"] == 2


def test_repeats_point_at_the_original(alice):
    stored = alice.write("Known")

    reply = ok(alice.bulk(["Known", "Twice", "Twice"]))

    assert statuses(reply) == ["duplicate_content", "created", "duplicate_content"]
    known, first, second = reply["results"]
    assert (known["duplicate_of"], second["duplicate_of"]) == (stored["id"], first["id"])


def test_a_retried_attempt_adds_and_reinforces_nothing(alice):
    first = ok(alice.bulk(["One", "Two"], attempt="a1"))
    alice.edit(first["results"][0], content="One, edited since")

    retry = ok(alice.bulk(["One", "Two", "Three"], attempt="a1"))

    assert statuses(retry) == ["duplicate_attempt", "duplicate_attempt", "created"]
    assert [r["id"] for r in retry["results"][:2]] == [r["id"] for r in first["results"]]
    assert [memory["weight"] for memory in alice.list()] == [0.5] * 3


def test_an_item_overrides_the_batchs_visibility(alice, bob):
    items = ["Mine", {"content": "Ours", "visibility": "scope_team"}]

    ok(alice.bulk(items, visibility="scope_agent"))

    assert contents(bob.list()) == ["Ours"]


def test_a_refused_supersede_fails_only_its_item(alice, bob):
    theirs, mine = bob.write("Bob's fact"), alice.write("Alice's fact")
    items = [
        {"content": f"Replacement {n}", "supersedes_id": old["id"]}
        for n, old in enumerate([theirs, mine, mine])
    ]

    reply = ok(alice.bulk(items), 207)

    codes = [result["error_code"] for result in reply["results"]]
    assert codes == ["AGENT_TRUST_TOO_LOW", None, "NOT_SUPERSEDABLE"]
    assert sorted(contents(alice.list(status="active"))) == ["Bob's fact", "Replacement 1"]


@pytest.mark.parametrize(
    "items", [[], ["x"] * 101, ["Fine", {"content": "x", "memory_type": "rule"}]]
)
def test_a_malformed_batch_stores_nothing(alice, items):
    assert "items" in refused(alice.bulk(items), 422)["message"]
    assert alice.list() == []


@pytest.mark.parametrize("headers", [{}, {"X-Bulk-Attempt-Id": "has spaces"}])
def test_the_attempt_id_is_required(alice, headers):
    reply = alice.post("/memories/bulk", json={"items": [{"content": "x"}]}, headers=headers)

    assert "X-Bulk-Attempt-Id" in refused(reply, 400)["message"]


def test_racing_batches_store_each_item_once(alice):
    items = [f"Shared item {n}" for n in range(20)]

    with ThreadPoolExecutor(4) as threads:
        replies = [ok(r) for r in threads.map(alice.bulk, [items, items[::-1]] * 2)]

    assert sum(reply["created"] for reply in replies) == 20
    assert sorted(contents(alice.list())) == sorted(items)


def test_a_retried_attempt_reinforces_once(alice):
    known = alice.write("Known")

    for _ in range(3):
        ok(alice.bulk(["Known", "New"], attempt="a1"))

    assert alice.read(known)["weight"] == 0.55


def test_a_batch_with_too_much_content_is_refused(alice):
    refused(alice.bulk([str(n) * 200_000 for n in range(6)]), 413)


def test_keyed_batches_with_repeats_do_not_deadlock_with_edits(acme, alice):
    known = alice.write("Known")
    alice.headers["X-Bulk-Attempt-Id"] = "a1"

    def write(n):
        items = [{"content": text} for text in ["Known", *(f"New {n} {i}" for i in range(5))]]
        ok(alice.post("/memories/bulk", json={"items": items}, headers={"Idempotency-Key": str(n)}))

    with ThreadPoolExecutor(1) as thread:
        batches = [thread.submit(write, n) for n in range(10)]
        while not batches[-1].done():
            alice.edit(known, metadata={"edit": str(uuid.uuid4())})

    assert [batch.exception() for batch in batches] == [None] * 10
