from core import jobs
from core.models import Job
from memory.models import Embedding
from tests.api import contents, ok, refused
from tests.conftest import inside, sweep


def test_a_write_is_stored_found_by_keyword_and_embedded_after_recovery(alice, embedder_down):
    memory = alice.write("Queue drains at 03:00")
    alice.write("Lunch is at noon")

    assert memory["embedding_pending"]
    assert contents(alice.search("queue")) == ["Queue drains at 03:00"]
    with inside():
        assert not Embedding.objects.exists()
    for _ in range(jobs.MAX_ATTEMPTS + 2):
        sweep()

    embedder_down()
    assert alice.search("queue")[0]["similarity"] is None
    sweep()

    assert not alice.read(memory)["embedding_pending"]
    assert alice.search("when is the backlog emptied")[0]["id"] == memory["id"]
    assert not Job.objects.filter(kind="embed_memories").exists()


def test_an_edit_leaves_no_stale_vector(alice, embedder_switch):
    memory = alice.write("Penguins live in Antarctica")
    embedder_switch(False)
    alice.edit(memory, content="Invoices are due in thirty days. " * 100)
    embedder_switch(True)

    assert alice.search("penguins") == []
    sweep()
    assert alice.search("payment deadline")[0]["metadata"]["parent_memory_id"] == memory["id"]
    assert not any(row["embedding_pending"] for row in alice.list())


def test_search_and_health_say_that_they_are_degraded(alice, embedder_down):
    for path in ("/search", "/recall"):
        reply = ok(alice.post(path, json={"query": "queue"}))

        assert reply["degraded"]
        assert [warning["code"] for warning in reply["warnings"]] == ["SEMANTIC_DEGRADED"]
    health = ok(alice.get("/health"))
    assert (health["status"], health["embedder"]) == ("degraded", "unavailable")


def test_a_strong_write_fails_instead_of_waiting(alice, embedder_down):
    refused(alice.post("/memories", json={"content": "x", "write_mode": "strong"}), 503)

    assert alice.list() == []
