from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from memory.indexing import spaces, switching, vectors
from memory.models import Embedding
from tenants.models import Tenant, VectorSpace
from tests.api import Api, at, contents, ok
from tests.conftest import inside, sweep
from tests.provider import error

QUEUE, QUESTION = "The queue drains at 03:00", "when is the backlog emptied"
NOTES = [f"Note {number} is about the colour of bicycles" for number in range(70)]


def stored_spaces(slug="acme"):
    with inside(slug):
        assert not vectors.missing(spaces.current_id()).exists()
        return set(Embedding.objects.values_list("space", flat=True))


def elsewhere(work):
    """As another process would, on a connection of its own."""

    def run():
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


def start(settings, capsys, **variables):
    settings.MODELS = variables
    capsys.readouterr()
    call_command("prepare")
    spaces.loaded.clear()
    return capsys.readouterr().err


def test_every_tenant_moves_with_all_that_it_holds(
    operator, acme, alice, outsider, remote, reembed
):
    long, deleted = alice.write(f"{QUEUE}. " * 100), alice.write("Penguins live in Antarctica")
    ok(alice.delete(at(deleted)), 204)
    outsider.write(QUEUE)

    reembed(**remote)

    assert stored_spaces() == stored_spaces("globex") == {VectorSpace.objects.get().id}
    assert alice.search(QUESTION)[0]["metadata"]["parent_memory_id"] == long["id"]
    ok(acme.set_status(deleted, "active"))
    assert alice.search("birds of the south pole")[0]["id"] == deleted["id"]
    assert acme.audit(action="update")[0]["detail"] == {"model": "far-away", "dimensions": 96}
    key = ok(operator.post("/admin/tenants", json={"tenant_id": "new"}), 201)["raw_key"]
    Api(key).provision("dave").write(QUEUE)
    assert stored_spaces("new") == stored_spaces()
    with inside("new"), connection.cursor() as cursor:
        cursor.execute("SELECT schemaname FROM pg_indexes WHERE indexdef LIKE '%hnsw%(96)%'")
        assert len(cursor.fetchall()) == 3


def test_writes_edits_and_searches_go_on_meanwhile(alice, provider, remote, reembed):
    edited = alice.write("Lunch is at noon")
    alice.write_all(NOTES)
    seen = []

    def meanwhile():
        alice.edit(edited, content="Penguins live in Antarctica")
        alice.write(QUEUE)
        seen.append(ok(alice.post("/search", json={"query": QUESTION})))

    def answer(body):
        if "Lunch is at noon" in body["input"]:
            elsewhere(meanwhile)
        return provider.embeddings(body)

    provider.on("embeddings", answer)
    reembed(**remote)

    assert [(reply["degraded"], contents(reply["items"])[0]) for reply in seen] == [(False, QUEUE)]
    assert len(stored_spaces()) == 1
    for text in (QUEUE, "Penguins live in Antarctica"):
        assert alice.search(text)[0]["similarity"] == pytest.approx(1, abs=0.01)


def test_a_write_that_straddles_the_switch_is_embedded_anew(alice, remote, reembed, monkeypatch):
    def switch_then_give(*arguments):
        monkeypatch.setattr(vectors, "try_embed", try_embed)
        old_vectors = try_embed(*arguments)
        elsewhere(lambda: reembed(**remote))
        return old_vectors

    try_embed = vectors.try_embed
    monkeypatch.setattr(vectors, "try_embed", switch_then_give)

    alice.write(QUEUE)
    sweep()

    assert stored_spaces() == {VectorSpace.objects.get().id}


def test_a_run_that_fails_changes_nothing_and_the_next_resumes(alice, provider, remote, reembed):
    alice.write_all([*NOTES, QUEUE])
    provider.on(
        "embeddings", lambda b: error(503) if QUEUE in b["input"] else provider.embeddings(b)
    )

    with pytest.raises(CommandError, match="goes on from where it stopped"):
        reembed(**remote)
    assert alice.search(QUEUE)[0]["similarity"] == pytest.approx(1, abs=0.01)

    provider.on("embeddings", provider.embeddings)
    provider.requests.clear()
    reembed(**remote)
    sent = {text for body in provider.bodies("embeddings") for text in body["input"]}
    assert sent & {*NOTES, QUEUE} == {*NOTES[64:], QUEUE}
    assert len(stored_spaces()) == 1


def test_two_runs_at_once_are_refused(remote, reembed):
    with switching.alone(), pytest.raises(CommandError, match="Another"):
        elsewhere(lambda: reembed(**remote))


def test_a_mismatch_at_start_says_what_to_run_even_at_equal_width(
    alice, provider, remote, reembed, settings, capsys
):
    alice.write(QUEUE)
    provider.dimensions = 384

    said = start(settings, capsys, **remote)

    assert "fleetlore reembed" in said
    assert "far-away" in said
    assert alice.search(QUEUE)[0]["similarity"] == pytest.approx(1, abs=0.01)
    assert start(settings, capsys) == ""


def test_other_weights_under_the_same_name_are_never_compared(
    alice, provider, remote, reembed, settings, capsys
):
    reembed(**remote)
    alice.write(QUEUE)
    provider.seed = 1

    assert "fleetlore reembed" in start(settings, capsys, **remote)
    assert ok(alice.post("/search", json={"query": "queue"}))["degraded"]
    reembed(**remote)
    assert alice.search(QUEUE)[0]["similarity"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("after_an_outage", [True, False])
def test_weights_that_change_under_a_running_server_are_noticed(
    alice, provider, remote, reembed, monkeypatch, after_an_outage
):
    reembed(**remote)
    monkeypatch.setattr(spaces, "_CONFIRM_SECONDS", 3600 * after_an_outage)
    assert not alice.write(QUEUE)["embedding_pending"]
    if after_an_outage:
        provider.on("embeddings", error(503))
        alice.search(QUESTION)
        provider.on("embeddings", provider.embeddings)

    provider.seed = 1

    assert alice.write("Lunch is at noon")["embedding_pending"]
    assert ok(alice.post("/search", json={"query": "queue"}))["degraded"]


def test_a_new_key_or_an_empty_server_needs_no_command(
    alice, provider, remote, reembed, settings, capsys
):
    assert start(settings, capsys, **remote) == ""
    alice.write(QUEUE)
    space = Tenant.objects.get(slug="acme").vector_space_id

    assert start(settings, capsys, **remote | {"OPENAI_API_KEY": "rotated"}) == ""

    assert alice.search(QUESTION)
    assert provider.requests[-1][1]["Authorization"] == "Bearer rotated"
    assert stored_spaces() == {space}
