"""In every job, an unexpected error on one item leaves the others done, and that one named."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core import jobs
from core.batching import flush_all
from core.models import Job
from knowledge.facts.neighbours import nearest
from memory.models import Memory, Recall, Remnant, Settled, Usage
from tests.api import ok
from tests.background.steps import failed, refusing, retry, use_up_attempts
from tests.conftest import everything_stored, inside
from tests.console.visitor import signed_in
from tests.knowledge.facts.steps import FORTY_FIVE, THIRTY, settle, settled, statuses
from tests.lifecycle.erasure.steps import finish, suppress, tables_holding
from tests.provider import Answer, error
from tests.skills.conftest import reviewer  # noqa: F401
from tests.skills.steps import inbox, proposed, solve
from tests.skills.test_forge import DNS

OVERVIEW = "t/acme/"
DEEDS = ["sings", "paints", "cycles", "bakes", "sails", "knits", "climbs"]
NOTES = [f"Priya Nair {deed}, and likes zircon" for deed in DEEDS]


def rows(model, **filters):
    with inside():
        return model.objects.filter(**filters).count()


def test_settling_names_its_culprits_in_the_api_and_the_console(acme, alice):
    ids = alice.write_all(NOTES)

    with refusing("memory_mention", f"NEW.memory_id IN ('{ids[1]}', '{ids[5]}')"):
        use_up_attempts()
        assert (rows(Settled), failed(acme)) == (5, [[ids[1]], [ids[5]]])
        assert ids[5] in signed_in("owner").open(OVERVIEW)

    retry(acme)
    assert rows(Settled) == 7


def test_a_job_whose_worker_died_is_halved_too(alice):
    alice.write_all(NOTES)
    Job.objects.update(attempts=jobs.MAX_ATTEMPTS)

    settle()

    assert rows(Settled) == 7


@pytest.mark.parametrize("by", ["expiry", "retention"])
def test_a_memory_that_cannot_expire_keeps_no_other(acme, alice, by):
    soon = {"expires_at": (timezone.now() + timedelta(1)).isoformat()} if by == "expiry" else {}
    bad, *_ = alice.write_all([{"content": n, "memory_type": "fact"} | soon for n in NOTES])
    with inside():
        past = timezone.now() - timedelta(2)
        Memory.objects.update(**{"expires_at" if soon else "created_at": past})
    acme.configure(retention={"days_by_type": {"fact": 1}})

    with refusing("memory_memory", f"NEW.id = '{bad}' AND NEW.deleted_at IS NOT NULL"):
        use_up_attempts()
        assert (rows(Memory, deleted_at=None), failed(acme)) == (1, [[bad]])

    retry(acme)
    assert rows(Memory, deleted_at=None) == 0


def test_a_redaction_run_masks_the_rest_and_is_not_complete_without_the_one(acme, alice):
    bad, *_ = alice.write_all(NOTES)
    alice.search("zircon")
    flush_all()
    settle()
    acme.configure(governance={"pii": {"patterns": [{"name": "code", "regex": "zircon"}]}})

    with refusing("memory_memory", f"NEW.id = '{bad}' AND NEW.content <> OLD.content", "UPDATE"):
        path = f"/redaction/runs/{ok(acme.post('/redaction/runs', json={}), 202)['id']}"
        use_up_attempts()
        run = ok(acme.get(path))
        assert run["status"] == "failed"
        assert (run["changed"]["memories"], run["changed"]["queries"]) == (6, 1)
        assert failed(acme) == [[bad]]

    retry(acme)
    assert ok(acme.get(path))["status"] == "complete"
    assert "zircon" not in everything_stored()


def test_a_clean_up_goes_past_a_group_and_takes_it_in_later(acme, alice, bob):
    texts = [THIRTY, "Penguins live in Antarctica."]
    (kept, _), (bad, good) = alice.write_all(texts), bob.write_all(texts)
    settle()

    with refusing("memory_memory", f"NEW.id = '{bad}'"):
        for _ in range(2):
            run = ok(acme.post("/upkeep/runs", json={"kind": "crystallize"}), 202)
            use_up_attempts()
        assert ok(acme.get(f"/upkeep/runs/{run['id']}"))["status"] == "completed"
        assert statuses(acme, {"id": bad}, {"id": good}) == ["active", "archived"]
        assert failed(acme) == [[kept, bad]]

    retry(acme)
    assert statuses(acme, {"id": bad}) == ["archived"]


def test_an_erasure_completes_without_a_repair_that_fails(acme, alice):
    old, new = settled(alice, THIRTY), settled(alice, FORTY_FIVE)
    erasure = suppress(acme, memory_ids=[new["id"]])

    with refusing("memory_memory", f"NEW.id = '{old['id']}'"):
        finish(acme, erasure)
        use_up_attempts()
        assert failed(acme) == [[old["id"]]]

    retry(acme)
    assert statuses(alice, old) == ["active"]


def test_an_erasure_leaves_no_word_of_a_passage_that_cannot_be_read(acme, alice):
    kept = settled(alice, "Priya Nair has a bicycle")
    alice.write_all(NOTES)
    erasure = suppress(acme, phrase="zircon")
    with inside():
        remnant = Remnant.objects.first()
        remnant.passage["term_total"] = "many"
        remnant.save()

    finish(acme, erasure)

    assert tables_holding("zircon") == set()
    assert rows(Memory) == 1
    assert alice.search("Priya")[0]["id"] == kept["id"]


def test_forge_goes_past_a_cluster(acme, reviewer, alice, bob):  # noqa: F811
    team = [alice, bob, reviewer.provision("dave")]
    solve(team)
    solve(team, solutions=DNS)

    with refusing("skills_skillversion", "NEW.content LIKE '%CoreDNS%'"):
        use_up_attempts()
        gates = [each["stopped_by"] for each in ok(reviewer.post("/skills/forge"))["clusters"]]
        assert (len(inbox(reviewer)), sorted(gates)) == (1, ["already_proposed", "error"])
        assert list(map(len, failed(acme))) == [3]

    retry(acme)
    assert len(inbox(reviewer)) == 2


def test_a_message_that_the_webhook_refuses_waits_alone(
    acme,
    reviewer,  # noqa: F811
    alice,
    provider,
    loopback_allowed,
):
    ok(reviewer.put("/skills/webhook", json={"url": f"{provider.url}/hook"}))
    provider.on("hook", lambda body: error(500) if body["data"]["slug"] == "bad" else Answer({}))
    for slug in ("bad", "good"):
        proposed(alice, slug)

    jobs.run_due_jobs()

    assert [body["data"]["slug"] for body in provider.bodies("hook")] == ["bad", "good"]
    (kind,) = ok(acme.get("/jobs"))
    assert [job["ids"] for job in kind["stuck"]] == [[provider.requests[0][1]["webhook-id"]]]


@pytest.mark.parametrize("state", ["P0001", "54000"])
def test_a_note_that_cannot_be_saved_loses_no_other(alice, monkeypatch, state):
    monkeypatch.setattr("core.batching.DELAY_SECONDS", 3600)
    alice.write("Penguins live in Antarctica")
    flush_all()

    with refusing("memory_recall", "NEW.query = 'bad penguins'", state=state):
        for query in ("penguins", "bad penguins", "Antarctica"):
            alice.search(query)
        flush_all()

    assert (rows(Recall), rows(Usage, recall_count=2)) == (2, 1)


def test_a_dream_goes_past_an_episode_that_cannot_be_clustered(acme, alice, monkeypatch):
    def nearest_but_one(seed, among):
        if "zircon" in seed.content:
            raise ValueError(seed.content)
        return nearest(seed, among)

    texts = ["The deploy failed on a cold cache.", "Again the deploy failed on a cold cache."]
    episodes = [{"content": text, "memory_type": "episode"} for text in [*texts, NOTES[0]]]
    bad = alice.write_all(episodes)[-1]
    settle()
    monkeypatch.setattr("knowledge.cleanups.dreams.nearest", nearest_but_one)

    run = ok(acme.post("/upkeep/runs", json={"kind": "dream"}), 202)
    use_up_attempts()

    assert len(ok(acme.get(f"/upkeep/runs/{run['id']}"))["changes"]) == 1
    assert failed(acme) == [[bad]]
