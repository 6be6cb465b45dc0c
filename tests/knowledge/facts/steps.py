from django.utils import timezone

from core.jobs import run_due_jobs
from core.models import Job
from tests.api import at, ok

THIRTY = "The gateway timeout is 30 seconds."
FORTY_FIVE = "The gateway timeout is now 45 seconds."
SIXTY = "The gateway timeout is now 60 seconds."


def settle():
    """Runs the jobs that are due, and those that they cause."""
    run_due_jobs()
    assert not Job.objects.exclude(last_error="").exists()
    assert not Job.objects.filter(run_after__lte=timezone.now()).exists()


def settled(api, content, **fields):
    memory = api.write(content, **fields)
    settle()
    return memory


def statuses(api, *memories):
    return [api.read(memory)["status"] for memory in memories]


def conflicts(api):
    return ok(api.get("/conflicts"))["items"]


def rulings(api, **params):
    return ok(api.get("/rulings", params=params))["items"]


def resolve(api, conflict, keep):
    return api.post(f"/conflicts/{conflict['id']}/resolve", json={"keep": keep})


def undo(api, ruling):
    return api.post(f"/rulings/{ruling['id']}/undo", json={})


def versions(api, memory):
    return ok(api.get(at(memory, "/versions")))


def roll_back(api, agent_id):
    report = ok(api.post(f"/agents/{agent_id}/rollback", json={"since": "2020-01-01"}))
    settle()
    return report


def run(api, kind, **fields):
    started = ok(api.post("/upkeep/runs", json={"kind": kind} | fields), 202)
    assert started["status"] == "running"
    settle()
    return ok(api.get(f"/upkeep/runs/{started['id']}"))


def undo_run(api, done):
    reply = api.post(f"/upkeep/runs/{done['id']}/undo", json={})
    settle()
    return reply
