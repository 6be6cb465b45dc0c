from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from memory.models import StoredReply
from tests.api import ok, refused
from tests.conftest import inside, sweep
from tests.serving.server import eventually


def write(api, content="Sent twice", key="k1", **fields):
    body = {"content": content} | fields
    return api.post("/memories", json=body, headers={"Idempotency-Key": key})


def test_a_repeat_gets_the_first_reply_and_writes_nothing(alice):
    first, second = ok(write(alice), 201), ok(write(alice), 201)

    assert first == second
    assert [memory["weight"] for memory in alice.list()] == [0.5]


def test_a_repeated_batch_gets_the_first_reply(alice):
    alice.headers["Idempotency-Key"] = "k1"

    assert ok(alice.bulk(["One", ""]), 207) == ok(alice.bulk(["One", ""]), 207)


def test_another_request_under_the_same_key_is_refused(alice):
    ok(write(alice, "Card 4111 1111 1111 1111"), 201)

    error = refused(write(alice, "Card 5555 5555 5555 4444"), 422)

    assert "Idempotency-Key" in error["message"]


def test_a_key_never_replays_another_agents_reply(alice, bob):
    first = ok(write(alice, visibility="scope_agent"), 201)

    assert ok(write(bob, visibility="scope_agent"), 201)["id"] != first["id"]


def test_a_refusal_does_not_use_up_the_key(alice):
    alice.write("Known")
    for _ in range(2):
        refused(write(alice, "Known"), 409, "DUPLICATE_MEMORY")

    ok(write(alice, "New"), 201)
    assert [memory["weight"] for memory in alice.list()] == [0.5, 0.55]


@pytest.mark.parametrize("key", [" ", "k" * 256])
def test_a_blank_or_long_key_is_refused(alice, key):
    refused(write(alice, key=key), 400)


def test_a_request_that_is_still_running_is_a_conflict(alice):
    def someone_waits():
        cursor.execute("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
        return cursor.fetchone()[0]

    with ThreadPoolExecutor(2) as threads:
        with inside(), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("LOCK audit_entry")
            first = threads.submit(write, alice)
            eventually(someone_waits)
            second = threads.submit(write, alice).result()

        refused(second, 409, "REQUEST_IN_PROGRESS")
        ok(first.result(), 201)


def test_replies_are_forgotten_after_a_day(alice):
    ok(write(alice, "First"), 201)
    ok(write(alice, "Second", key="k2"), 201)
    with inside():
        StoredReply.objects.update(created_at=timezone.now() - timedelta(hours=25))

    ok(write(alice, "Another request"), 201)
    sweep()

    with inside():
        assert [reply.body["content"] for reply in StoredReply.objects.all()] == ["Another request"]
