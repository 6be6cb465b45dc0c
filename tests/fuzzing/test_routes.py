"""Schemathesis over every operation of the OpenAPI schema. FUZZ_ONLY, a regex, picks some."""

import logging
import os
import re
import traceback

import pytest
import schemathesis
from drf_spectacular.plumbing import ComponentRegistry

from core.batching import flush_all
from core.jobs import run_due_jobs
from core.models import Job
from tenants.models import Tenant
from tests.api import APPLICATION, Api, ok
from tests.fuzzing.depth import DEPTH
from tests.fuzzing.specimens import SETTINGS
from tests.fuzzing.trial import Trial

CONFIG = {
    "generation": {"with-security-parameters": False},
    "analysis": {"constants": {"enabled": False}},
}
# They need a name that resolves.
CANNOT_SUCCEED = {"set_skills_webhook", "add_webhook"}
TENANT_STATE = ("settings", "plan", "legal_hold", "llm_providers", "suspended_at", "delete_after")


def logged_errors(caplog):
    """These cover background jobs too, and give the cause of a 500 or a 503."""
    found = set()
    for record in caplog.records:
        if record.levelno >= logging.ERROR:
            error = record.exc_info and record.exc_info[1]
            frames = traceback.extract_tb(error.__traceback__) if error else []
            ours = [f"{f.filename}:{f.lineno}" for f in frames if "site-packages" not in f.filename]
            found.add(f"{error or record.getMessage()!a:.200} at {ours[-2:]}")
    caplog.clear()
    return sorted(found)


def test_no_request_fails_the_server_or_gets_a_reply_outside_the_schema(
    no_network, operator, acme, caplog
):
    config = schemathesis.Config.from_dict(CONFIG)
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", APPLICATION, config=config)
    acme.configure(**SETTINGS)
    alice = acme.provision("alice", trust=3)
    as_it_was = Tenant.objects.values(*TENANT_STATE).get(slug="acme")
    trials = [Trial(found.ok(), operator, acme, alice) for found in schema.get_all_operations()]
    trials = [trial for trial in trials if re.search(os.environ.get("FUZZ_ONLY", ""), trial.name)]
    assert trials

    report = []
    # Reads come last, to be given all the odd things that were written.
    for trial in sorted(trials, key=lambda trial: (trial.is_read, trial.operation.path)):
        trial.run()
        Tenant.objects.update(**as_it_was)
        flush_all()
        if DEPTH > 1:
            run_due_jobs()
        Job.objects.all().delete()
        found = [f"{fault}\n    {request}" for fault, request in trial.faults.items()]
        if trial.refusal and trial.name not in CANNOT_SUCCEED:
            found.append(f"Needs a hint in specimens.py, to get past {trial.refusal}")
        for line in found + logged_errors(caplog):
            report.append(f"{trial.name}: {line}")
            print(report[-1])  # A deep run is long, and may be stopped.
    if report:
        pytest.fail("\n".join(report), pytrace=False)


def test_no_two_types_share_a_name_in_the_schema(tenants, monkeypatch):
    """The generator would silently describe both as the first."""
    register, seen = ComponentRegistry.register_on_missing, {}

    def note(registry, component):
        shape = component.schema.get("enum") or component.schema.get("properties", ())
        seen.setdefault(component.name, set()).add(tuple(shape))
        register(registry, component)

    monkeypatch.setattr(ComponentRegistry, "register_on_missing", note)
    ok(Api().get("/openapi.json"))

    assert "Status" in seen
    assert [name for name, shapes in seen.items() if len(shapes) > 1] == []
