"""One party stops with its first locks held, until the other waits. Then both must get through."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from audit import services as audit
from core.actor import Actor, Credential
from core.models import Job
from core.sql import Sql
from governance import agents
from knowledge.cleanups import runs
from knowledge.entities import mentions
from knowledge.facts import related_notes
from lifecycle.erasure import purge, replay
from memory.mentions import stated_links
from memory.models import TermCount
from skills.outcomes import reporting
from tests.api import Api, ok, refused
from tests.background.steps import refusing, retry, use_up_attempts
from tests.conftest import inside, sweep
from tests.knowledge.causes.steps import roll_back
from tests.knowledge.entities.steps import entities, merge, upsert
from tests.knowledge.facts.steps import THIRTY, settle, settled, statuses
from tests.knowledge.facts.test_notes import FIRST, THIRD
from tests.lifecycle.erasure.steps import finish, suppress, tables_holding
from tests.lifecycle.porting.steps import exported, imported, of_kind, refusals
from tests.serving.server import eventually

WAITING = Sql("SELECT pid FROM pg_locks WHERE NOT granted")


@pytest.fixture
def interrupt(monkeypatch):
    """Before the next call of a function, lets `other` run until it ends or needs a lock."""

    def on_a_thread(other):
        try:
            return other()
        finally:
            connection.close()

    def interrupt(module, name, other):
        function, started = getattr(module, name), []

        def interrupted(*args, **kwargs):
            monkeypatch.setattr(module, name, function)
            started.append(thread.submit(on_a_thread, other))
            eventually(lambda: started[0].done() or WAITING.rows())
            return function(*args, **kwargs)

        monkeypatch.setattr(module, name, interrupted)
        return lambda: started[0].result()

    with ThreadPoolExecutor(1) as thread:
        yield interrupt


def test_an_erasure_waits_for_the_job_that_links_its_memory(acme, alice, interrupt, caplog):
    alice.write("Ann Zircon works on pay-api.")
    erasure = interrupt(mentions, "_replace", lambda: suppress(acme, phrase="Ann Zircon"))

    sweep()

    assert finish(acme, erasure())["counts"]["memories"] == 1
    assert (tables_holding("zircon"), caplog.text) == (set(), "")
    assert not Job.objects.exclude(last_error="").exists()


def test_a_merge_waits_for_a_rollback_of_what_it_merges(acme, bob, interrupt):
    note, dave = bob.write("pay-api calls payments-api."), acme.provision("dave", trust=3)
    found = entities(bob)
    old, kept = found["pay-api"], found["payments-api"]
    ok(upsert(dave, "pay-api", attributes={"tier": 1}))
    dave.edit(note, subject_entity_id=old["id"])
    merged = interrupt(stated_links, "hold_still", lambda: merge(acme, old, kept))

    roll_back(acme, "dave")

    ok(merged())
    assert [each["attributes"] for each in entities(bob).values()] == [{}]


def test_an_agents_deletion_waits_for_a_change_of_its_trust(acme, alice, interrupt):
    deleted = interrupt(agents, "access_agent", lambda: acme.delete("/agents/alice"))

    ok(acme.patch("/agents/alice/trust", json={"trust_level": 2}))

    ok(deleted(), 204)
    refused(alice.get("/whoami"), 401)


def test_an_erasure_waits_for_an_import_that_adds_to_its_memory(acme, alice, tenants, interrupt):
    alice.edit(note := alice.write("Zircon is slow."), content="Zircon is fast.")
    records, globex = exported(acme), Api(tenants["globex"])
    imported(globex, [record for record in records if record["record"] != "version"])
    erasure = interrupt(audit, "record_all", lambda: suppress(globex, memory_ids=[note["id"]]))

    reply = imported(globex, of_kind(records, "version"))

    assert (refusals(reply), erasure()["counts"]["versions"]) == ([], 1)


def test_a_clean_up_adds_nothing_to_a_run_that_is_undone_meanwhile(acme, alice, bob, interrupt):
    _, copy = alice.write(THIRTY), bob.write(THIRTY)
    settle()
    with refusing("memory_memory", f"NEW.id = '{copy['id']}'"):
        run = ok(acme.post("/upkeep/runs", json={"kind": "crystallize"}), 202)
        use_up_attempts()
    undone = interrupt(runs, "_work", lambda: acme.post(f"/upkeep/runs/{run['id']}/undo"))

    retry(acme)

    ok(undone())
    assert statuses(acme, copy) == ["active"]


def test_a_start_and_a_worker_purge_one_erasure_by_turns(acme, alice, interrupt):
    alice.write_all(["Zircon is slow.", "Quartz is slow."])
    sweep()
    suppress(acme, phrase="Zircon")
    worked = interrupt(purge, "_unindex", sweep)

    with inside():
        replay.catch_up(Actor(Credential.SYSTEM, "acme"))

    worked()
    assert len(acme.audit(action="finish")) == 1
    with inside():
        assert set(TermCount.objects.filter(term="slow").values_list("memories", flat=True)) == {1}


def test_a_note_is_settled_although_its_neighbour_is_erased(acme, alice, bob, interrupt, caplog):
    first = settled(alice, FIRST)
    erasure = interrupt(
        related_notes, "link_notes", lambda: suppress(acme, memory_ids=[first["id"]])
    )
    bob.write(THIRD)

    sweep()

    assert (erasure()["counts"]["memories"], caplog.text) == (1, "")


def test_an_outcome_and_its_memory_are_stored_together(acme, alice, interrupt):
    erasure = interrupt(reporting, "_record_uses", lambda: suppress(acme, phrase="Zircon"))
    report = {"outcome": "Zircon is stable.", "outcome_type": "failure"}

    with refusing("skills_outcome", "true"):
        refused(alice.post("/evolve/report", json=report), 500)
    assert alice.list() == []
    ok(alice.post("/evolve/report", json=report))

    assert erasure()["counts"]["memories"] == 1
