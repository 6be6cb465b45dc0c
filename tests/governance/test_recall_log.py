from datetime import timedelta

from django.utils import timezone

from core.batching import flush_all
from core.models import Job
from memory.models import Recall
from tests.api import at, ok
from tests.conftest import inside, sweep
from tests.serving.server import eventually


def log(acme, **params):
    return ok(acme.get("/recall-log", params=params))


def test_every_way_of_reading_is_logged_without_being_asked_for(acme, alice, bob):
    memory = alice.write("Backups run at 02:00")

    bob.search("backups", diagnostic=True)
    bob.post("/recall", json={"query": "backups"})
    bob.list()
    bob.read(memory)
    bob.get(at(memory, "/versions"))

    eventually(lambda: len(log(acme, memory_id=memory["id"], agent_id="bob")) == 5)
    entries = log(acme)[::-1]
    assert [entry["through"] for entry in entries] == ["search", "recall", "list", "get", "get"]
    assert (entries[0]["query"], entries[0]["key_id"]) == ("backups", bob.key_id)
    assert log(acme, agent_id="alice") == []


def test_a_logged_query_is_masked_even_where_memories_are_only_flagged(acme, alice):
    acme.configure(governance={"pii": {"action": "flag"}})

    alice.search("who is dana@example.com")
    flush_all()

    assert log(acme)[0]["query"] == "who is «EMAIL»"


def test_entries_are_kept_for_the_set_time(acme, alice):
    acme.configure(retention={"recall_log_days": 7})
    for query, age in (("old", 8), ("recent", 6)):
        alice.search(query)
        flush_all()
        with inside():
            Recall.objects.filter(query=query).update(created_at=timezone.now() - timedelta(age))

    sweep()

    assert [entry["query"] for entry in log(acme)] == ["recent"]
    assert Job.objects.filter(kind="trim_recall_log").exists()
