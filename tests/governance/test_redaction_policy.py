import pytest

from core import jobs
from core.jobs import run_due_jobs
from core.models import Job
from tests.api import at, contents, ok, refused
from tests.conftest import everything_stored, sweep

TEXT = "Mail dana@example.com, card 4111 1111 1111 1111, host 203.0.113.9"


def pii(acme, **policy):
    return acme.put("/settings", json={"governance": {"pii": policy}})


def test_each_kind_has_its_own_action(acme, alice):
    ok(pii(acme, actions={"email": "flag", "ip_address": "off"}))

    memory = alice.write(TEXT)

    assert memory["content"] == "Mail dana@example.com, card «CARD», host 203.0.113.9"
    assert memory["metadata"] == {"contains_pii": True, "pii_types": ["email"]}
    assert contents(alice.search("dana@example.com", diagnostic=True)) == [memory["content"]]


@pytest.mark.parametrize("action", ["refuse", "drop"])
def test_a_refused_kind_fails_the_write_and_is_logged_without_its_value(acme, alice, action):
    ok(pii(acme, action=action, categories={"credit_card": True}))
    memory = alice.write("Mail dana@example.com")

    error = refused(alice.post("/memories", json={"content": TEXT}), 422, "PII_REFUSED")
    refused(alice.patch(at(memory), json={"metadata": {"note": TEXT}}), 422)
    assert ok(alice.bulk([TEXT, "Fine"]), 207)["results"][0]["error_code"] == "PII_REFUSED"
    alice.search(TEXT)

    assert error["details"] == {"pii_types": ["credit_card"]}
    assert memory["content"] == "Mail dana@example.com"
    assert len(acme.audit(action="refuse")) == 3
    assert "4111 1111" not in everything_stored()


def test_a_policy_holds_for_its_own_tenant_only(acme, alice, outsider):
    ok(pii(acme, enabled=False))

    assert alice.write(TEXT)["content"] == TEXT
    assert "dana" not in outsider.write(TEXT)["content"]


def test_own_patterns_and_the_allow_list(acme, alice):
    patterns = [{"name": "staff", "regex": r"\b[A-Z]{3,}-\d{4}\b|\bEMAIL\b|\bSTAFF\b"}]
    ok(pii(acme, patterns=patterns, allow=["HELP@example.com", "@corp.example", "EMP-0000"]))

    memory = alice.write("EMP-1234 EMP-0000 help@example.com x@corp.example x@notcorp.example")

    assert memory["content"] == "«STAFF» EMP-0000 help@example.com x@corp.example «EMAIL»"
    assert "EMP-0000" not in str(acme.audit())


@pytest.mark.parametrize("source", ["(", "a*", "(a{999}){999}"])
def test_a_bad_pattern_is_named(acme, source):
    error = refused(pii(acme, patterns=[{"name": "x", "regex": source}]), 422)

    assert error["message"].startswith("governance.pii.patterns.0.regex")


def test_a_pattern_that_runs_away_fails_the_write(acme, alice):
    ok(pii(acme, patterns=[{"name": "slow", "regex": r"(a|aa)+\1b$"}]))

    reply = alice.post("/memories", json={"content": "a" * 80 + "b!"})

    assert "slow" in refused(reply, 503, "REDACTION_FAILED")["message"]
    assert alice.list() == []


def test_a_policy_can_be_tried_before_it_is_saved(acme):
    policy = {"actions": {"email": "flag", "credit_card": "refuse"}}

    current = ok(acme.post("/redaction/preview", json={"text": TEXT}))
    tried = ok(acme.post("/redaction/preview", json={"text": TEXT, "policy": policy}))

    assert current["text"] == "Mail «EMAIL», card «CARD», host «IP»"
    assert (tried["flagged"], tried["refused"]) == (["email"], ["credit_card"])
    assert "dana" not in everything_stored()


def test_a_new_policy_can_be_applied_to_all_that_is_stored(acme, alice, monkeypatch):
    monkeypatch.setattr("lifecycle.redaction.runs._BATCH", 2)
    ok(pii(acme, enabled=False))
    email = "dana@example.com"
    fields = {"metadata": {"to": email}, "run_id": email, "origin": {"source": email}}
    long = alice.write(f"Backups belong to {email}. " * 100, **fields)
    alice.edit(alice.write(f"{'x' * 69} {email} once", source_uri=email), content="Clean now")
    ok(alice.delete(at(alice.write(f"Deleted {email}"))), 204)
    alice.post("/memories", json={"content": f"Keyed {email}"}, headers={"Idempotency-Key": "k"})
    alice.search(email)
    acme.provision("named", display_name=email, label=email)
    rule = {"doc_id": "r", "title": email, "content": email, "scope": "tenant", "weight": "low"}
    ok(acme.provision("root", trust=3).post("/keystones", json=rule))
    ok(pii(acme, enabled=True))

    def run(**body):
        assert "dana" in everything_stored()
        started = ok(acme.post("/redaction/runs", json=body), 202)
        run_due_jobs()
        return ok(acme.get(f"/redaction/runs/{started['id']}"))

    dry, real = run(dry_run=True), run()

    assert (real["status"], real["changed"]["memories"]) == ("complete", 4)
    assert dry["changed"] == real["changed"]
    assert "dana" not in everything_stored()
    hit = alice.search("who owns the nightly copies")[0]
    assert (hit["metadata"]["parent_memory_id"], hit["embedding_pending"]) == (long["id"], False)
    assert alice.list(run_id=email)


def test_a_run_that_cannot_finish_says_so(acme):
    run = ok(acme.post("/redaction/runs", json={}), 202)
    Job.objects.update(attempts=jobs.MAX_ATTEMPTS)

    sweep()

    assert ok(acme.get(f"/redaction/runs/{run['id']}"))["status"] == "failed"
