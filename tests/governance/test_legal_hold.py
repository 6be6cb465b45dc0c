"""Work that destroys something looks for a hold at each step, and goes on after its release."""

from datetime import timedelta

from django.utils import timezone

from core.jobs import run_due_jobs
from lifecycle.redaction import runs
from memory.models import Memory, StoredReply
from tenants.models import Tenant
from tests.api import ok
from tests.conftest import everything_stored, inside, sweep
from tests.lifecycle.recovery.steps import fleetlore, run_sql


def hold(acme):
    ok(acme.put("/legal-hold", json={"reason": "A lawsuit"}))


def test_a_redaction_run_pauses_and_a_dry_run_goes_on(acme, alice, monkeypatch):
    def hold_after_a_batch(actor, run, store, ids):
        mask(actor, run, store, ids)
        if store == "memories" and not run.dry_run:
            Tenant.objects.filter(slug="acme").update(legal_hold={"reason": "A lawsuit"})

    def status(run):
        return ok(acme.get(f"/redaction/runs/{run['id']}"))["status"]

    alice.write_all(["The zircon is red", "A zircon is hard"])
    acme.configure(governance={"pii": {"patterns": [{"name": "code", "regex": "zircon"}]}})
    mask = runs._mask
    with monkeypatch.context() as patch:
        patch.setattr(runs, "_BATCH", 1)
        patch.setattr(runs, "_mask", hold_after_a_batch)
        real, dry = (
            ok(acme.post("/redaction/runs", json={"dry_run": d}), 202) for d in (False, True)
        )
        sweep()
    sweep()

    assert (status(real), status(dry)) == ("paused", "complete")
    with inside():
        assert Memory.objects.filter(content__contains="zircon").count() == 1
    ok(acme.delete("/legal-hold"), 204)
    run_due_jobs()
    assert status(real) == "complete"
    assert "zircon" not in everything_stored()


def test_stored_replies_are_kept(acme, alice):
    def kept():
        sweep()
        with inside():
            return StoredReply.objects.count()

    alice.post("/memories", json={"content": "Keyed"}, headers={"Idempotency-Key": "k"})
    with inside():
        StoredReply.objects.update(created_at=timezone.now() - timedelta(2))
    hold(acme)

    assert kept() == 1
    ok(acme.delete("/legal-hold"), 204)
    assert kept() == 0


def test_compacting_passes_the_tenant_over(acme):
    files = run_sql("SELECT pg_relation_filenode('memory_memory')")
    hold(acme)

    assert "under a legal hold" in fleetlore("compact", "--tenant=acme")

    assert run_sql("SELECT pg_relation_filenode('memory_memory')") == files
    assert acme.audit(action="compact") == []
