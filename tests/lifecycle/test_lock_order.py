"""One party stops with its first locks held, until the other waits. Then both must get through."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from core.models import Job
from core.sql import Sql
from knowledge.entities import mentions
from memory.mentions import stated_links
from tests.api import ok
from tests.conftest import sweep
from tests.knowledge.causes.steps import roll_back
from tests.knowledge.entities.steps import entities, merge, upsert
from tests.lifecycle.erasure.steps import finish, suppress, tables_holding
from tests.serving.server import eventually


@pytest.fixture
def interrupt(monkeypatch):
    """Before the next call of a function, starts `other` and lets it run until it needs a lock."""

    def on_a_thread(other):
        try:
            return other()
        finally:
            connection.close()

    def interrupt(module, name, other):
        function, started = getattr(module, name), []

        def interrupted(*args):
            monkeypatch.setattr(module, name, function)
            started.append(thread.submit(on_a_thread, other))
            eventually(Sql("SELECT pid FROM pg_locks WHERE NOT granted").rows)
            return function(*args)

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
