"""The checks of `./run bench faults` find each kind of damage."""

from collections import Counter
from datetime import timedelta

import psycopg
import pytest
from django.db import connection
from django.utils import timezone

from bench.faults import checks
from bench.faults.hosts import Hosts
from bench.faults.ledger import Ledger, Written
from bench.faults.schedule import deal
from bench.faults.writers import Writer
from core import jobs
from tests.api import ok
from tests.conftest import inside, sweep

SHORT = "content LIKE 'Backups%'"
DAMAGE = {
    "acknowledged writes are lost": f"DELETE FROM memory_memory WHERE {SHORT}",
    "memories are surplus": "UPDATE memory_memory SET parent_id = NULL",
    "writes are not audited": "UPDATE audit_entry SET resource_id = NULL",
    "audit entries are surplus": "UPDATE audit_entry SET action='create', resource_type='memory'",
    "chunks are orphaned": "DELETE FROM memory_memory WHERE child_count > 0",
    "too few chunks": "DELETE FROM memory_memory WHERE parent_id IS NOT NULL",
    "lack their vector": "DELETE FROM memory_embedding",
    "not found with their vector": "DELETE FROM memory_embedding",
    "never settled": "DELETE FROM memory_settled",
    "jobs are unfinished": "UPDATE public.core_job SET attempts = 1",
    "jobs have failed": "UPDATE public.core_job SET attempts = 5, failed_at = now()",
    "chain does not verify": "DELETE FROM audit_entry WHERE action = 'create'",
}


@pytest.mark.parametrize("complaint", DAMAGE)
def test_damage_is_found(acme, alice, complaint):
    texts = ["Backups run at two in the morning", "Invoices are due in thirty days. " * 70 + "Pay."]
    ledger = Ledger([Written(alice.write(text)["id"], text) for text in texts])
    sweep()
    with inside():
        jobs.enqueue("planned", run_after=timezone.now() + timedelta(days=1))

    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as database:
        checks.enter(database, "acme")

        def broken():
            found = [*checks.of_jobs(database), *checks.of_rows(database, ledger)]
            return [*found, *checks.of_search({"": [alice]}, ledger), *checks.of_chain(acme)]

        assert broken() == []
        database.execute(f"SET session_replication_role = replica; {DAMAGE[complaint]}")
        assert complaint in str(broken())


def test_a_server_that_forgets_a_key_is_found_out(alice):
    alice.event_hooks["request"] = [lambda request: request.headers.pop("Idempotency-Key", None)]
    ledger = Ledger()

    for _ in range(2):
        Writer([alice], ledger, "the same words").write()

    assert "DUPLICATE_MEMORY" in str(list(checks.of_replies(ledger)))


def test_a_leak_and_a_removal_that_does_not_hold_are_found_out(acme, alice):
    ledger = Ledger()
    author, other = (
        Writer([alice], ledger, "author", admin=[acme]),
        Writer([alice], ledger, "other"),
    )
    (erased, *_), (deleted, *_), (kept, *_) = (author.write() for _ in range(3))
    author.remove(erased, erase=True)
    author.remove(deleted, erase=False)
    assert list(checks.of_replies(ledger)) == []

    other.search(kept)
    ok(acme.set_status({"id": deleted.id}, "active"))
    author.search(deleted)

    broken = str([*checks.of_replies(ledger), *checks.of_search({"author": [alice]}, ledger)])
    assert "given to one who may not read them" in broken
    assert "given after their removal" in broken
    assert "removed memories are found" in broken


@pytest.mark.parametrize(("count", "fewest"), [(len(Hosts.kinds), 1), (1000, 10)])
def test_a_run_has_every_kind_of_fault(count, fewest):
    dealt = Counter(fault.kind for fault in deal(Hosts.kinds, count, seed=1))

    assert (dealt.total(), min(dealt[kind] for kind in Hosts.kinds)) == (count, fewest)
