"""A text that a provider never takes fails alone. An outage fails nothing."""

import pytest
from django.core.management import CommandError

from core import outbound
from core.jobs import run_due_jobs
from core.models import Job
from inference import endpoints
from memory.models import Embedding, Memory, Settled
from tests.api import at, ok, refused
from tests.background.steps import failed, retry, use_up_attempts
from tests.conftest import inside, sweep
from tests.lifecycle.erasure.steps import erase
from tests.lifecycle.recovery.steps import faults, fleetlore
from tests.models.test_enrichment import FACT, LABELS, LONG, facts
from tests.models.test_remote_embedder import vectors_of
from tests.provider import HANG, error

BAD = "The zircon is marked ¶"
NOTES = [f"Note {number} is about bicycles" for number in range(99)]


def cut_short(monkeypatch):
    """So that no test waits long for a text that hangs, and none depends on the machine's speed."""

    def request(*arguments, timeout, json, **options):
        hangs = "¶" in str(json)
        return real(*arguments, timeout=0.05 if hangs else timeout, json=json, **options)

    real = outbound.request
    monkeypatch.setattr(outbound, "request", request)


def refuse(provider, answer=None, mark="¶"):
    def embeddings(body):
        if not any(mark in text for text in body["input"]):
            return provider.embeddings(body)
        return answer(body) if callable(answer) else answer or error(500, BAD)

    provider.on("embeddings", embeddings)


def pending():
    with inside():
        lacking = Memory.objects.filter(child_count=0).exclude(
            id__in=Embedding.objects.values("memory")
        )
        flagged = Memory.objects.filter(embedding_pending=True, parent=None)
        assert {passage.whole_id for passage in lacking} == {memory.id for memory in flagged}
        return sorted(str(memory.id) for memory in flagged)


def test_of_a_hundred_all_but_the_refused_one_are_embedded_and_settled(
    acme, alice, provider, remote, reembed
):
    reembed(**remote)
    refuse(provider)
    bad = alice.write_all([*NOTES[:40], BAD, *NOTES[40:]])[40]
    Job.objects.filter(kind="settle_bulk").delete()

    use_up_attempts()

    assert (pending(), failed(acme), faults()) == ([bad], [[bad]], "")
    with inside():
        assert Settled.objects.count() == 99
    provider.on("embeddings", provider.embeddings)
    retry(acme)
    assert pending() == []


@pytest.mark.parametrize(
    "answer",
    [error(400), error(503), HANG, vectors_of([float("nan")] * 96), vectors_of([0.1] * 7)],
    ids=["400", "503", "timeout", "not a number", "wrong dimension"],
)
def test_however_texts_are_refused_others_go_through(
    acme, alice, outsider, provider, remote, reembed, monkeypatch, answer
):
    reembed(**remote)
    sweep()
    alice.write("Lunch is at noon")
    refuse(provider, answer)
    if answer == HANG:
        cut_short(monkeypatch)
    first, _, second = alice.write_all([BAD, NOTES[0], f"{BAD} again"])
    alice.search(BAD)

    assert not outsider.write(NOTES[1], write_mode="strong")["embedding_pending"]
    assert not ok(outsider.post("/search", json={"query": "bicycles"}))["degraded"]
    run_due_jobs()
    (kind,) = ok(acme.get("/jobs"))
    assert sorted(job["ids"] for job in kind["stuck"]) == [[first], [second]]
    assert pending() == [first, second]


def test_a_refused_chunk_holds_up_no_other_and_a_strong_bulk_loses_only_that_item(
    acme, alice, provider, remote, reembed
):
    reembed(**remote)
    refuse(provider)
    long = alice.write(f"{BAD}. " + " ".join(f"{note}." for note in NOTES * 3))
    items = [{"content": text, "write_mode": "strong"} for text in (NOTES[0], BAD, NOTES[1])]
    results = alice.bulk(items).json()["results"]

    use_up_attempts()

    assert [result["status"] for result in results] == ["created", "error", "created"]
    assert failed(acme) == [[long["id"]]]
    chunks = alice.list(parent_id=long["id"])
    assert len(chunks) > 2
    assert all(chunk["embedding_pending"] == ("¶" in chunk["content"]) for chunk in chunks)


def test_editing_deleting_or_erasing_it_clears_the_failure(acme, alice, provider, remote, reembed):
    reembed(**remote)
    refuse(provider)
    edited, deleted, erased = (alice.write(f"{BAD} {n}", run_id=n) for n in "abc")
    use_up_attempts()
    assert len(failed(acme)) == 3

    alice.edit(edited, content="Lunch is at noon")
    ok(alice.delete(at(deleted)), 204)
    erase(acme, memory_ids=[erased["id"]])

    assert (failed(acme), faults()) == ([], "")
    provider.on("embeddings", provider.embeddings)
    ok(acme.set_status(deleted, "active"))
    sweep()
    assert pending() == []


def test_an_outage_behind_a_cache_fails_nothing_and_costs_few_requests(
    acme, alice, provider, remote, reembed
):
    reembed(**remote)
    sweep()
    cached = [body["input"] for body in provider.bodies("embeddings")]
    provider.on(
        "embeddings", lambda b: provider.embeddings(b) if b["input"] in cached else error(500)
    )
    alice.write_all(NOTES[:4])
    refused(alice.post("/memories", json={"content": "x", "write_mode": "strong"}), 503)
    alice.write(NOTES[4])
    provider.requests.clear()

    use_up_attempts()

    (kind,) = ok(acme.get("/jobs"))
    assert (kind["waiting"], kind["failed"], kind["stuck"]) == (2, 0, [])
    assert not Job.objects.filter(attempts__gt=0).exists()
    assert len(provider.requests) == 3 * 6


def test_a_switch_and_a_rebuild_go_past_a_refused_passage(acme, alice, provider, remote, reembed):
    bad, *_ = alice.write_all([BAD, *NOTES[:3]])
    refuse(provider)

    reembed(**remote)
    assert "Nothing had drifted" in fleetlore("rebuild", "--tenant=acme", "--vectors")
    use_up_attempts()

    assert (pending(), failed(acme)) == ([bad], [[bad]])
    reembed()
    sweep()
    assert (pending(), failed(acme)) == ([], [])


def test_there_is_no_switch_to_an_embedder_that_refuses_most(alice, provider, remote, reembed):
    alice.write_all(NOTES[:33])
    refuse(provider, mark="bicycles")

    with pytest.raises(CommandError, match="Most passages got no vector"):
        reembed(**remote)

    assert alice.search(NOTES[0])[0]["similarity"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("answer", [error(400), error(500), HANG], ids=["400", "500", "timeout"])
def test_texts_that_an_llm_never_takes_fail_alone(acme, alice, llm, monkeypatch, answer):
    if answer == HANG:
        cut_short(monkeypatch)
    llm.chat(label=lambda text: answer if "¶" in text else LABELS)
    first, second, *good = alice.write_all([BAD, f"{BAD} again", *NOTES[:2]])

    for _ in range(12):
        endpoints._resting.clear()
        sweep()

    assert failed(acme) == [[first], [second]]
    assert all(alice.read({"id": id})["summary"] for id in good)


def test_a_piece_that_an_llm_never_takes_holds_up_none_after_it(acme, alice, llm):
    llm.chat(label=LABELS, facts=lambda text: error(400) if "¶" in text else {"facts": [FACT]})
    memory = alice.write(f"{BAD}. {'More filler comes here. ' * 300}{LONG}")

    use_up_attempts()

    assert (len(facts(alice)), failed(acme)) == (1, [[memory["id"]]])
