import pytest
from django.utils import timezone

from core import jobs
from core.models import Job
from inference.embedding.local import LocalEmbedder
from inference.errors import ModelUnavailable
from memory.indexing import switching, vectors
from tenants.models import Tenant, VectorSpace
from tests.api import contents, ok, refused
from tests.conftest import sweep
from tests.console.visitor import signed_in
from tests.lifecycle.recovery.steps import faults, fleetlore, run_sql
from tests.models.conftest import MULTILINGUAL
from tests.models.languages import GERMAN, JAPANESE, SPANISH
from tests.models.test_switching import QUESTION, QUEUE, elsewhere, start, stored_spaces

DEFAULT = "Xenova/all-MiniLM-L6-v2"
CHOSEN = {"model": "multilingual"}

# It also brings the default embedder back.
pytestmark = pytest.mark.usefixtures("reembed")


def health(api):
    return ok(api.get("/health/memories"))


def in_use(api):
    return health(api)["health"]["embedder"]


def suggestions(api):
    return [issue for issue in health(api)["issues"] if issue["code"] == "OTHER_LANGUAGES"]


def settle():
    # The old vectors go a moment after the switch.
    sweep()
    sweep()


def step():
    job = Job.objects.get(kind__endswith="_embedder")
    job.run_after, job.attempts = timezone.now(), 1
    jobs._run(job)


def test_health_leads_to_an_embedder_that_answers_seven_of_seven(acme, alice, outsider):
    languages = {"de": GERMAN, "es": SPANISH, "ja": JAPANESE}
    alice.write_all([QUEUE, "Restart kubelet, then rerun helmfile", "Penguins eat krill", "谢谢"])
    outsider.write(QUEUE)
    assert suggestions(acme) == []
    for code, facts in languages.items():
        alice.write_all([{"content": fact, "metadata": {"in": code}} for fact in facts])
    (issue,) = suggestions(acme)
    assert issue["remedy"] == {
        "method": "PUT",
        "path": "/api/v1/settings",
        "body": {"embedder": CHOSEN},
    }

    owner = signed_in("owner")
    question = owner.open("t/acme/health/").follow("Use the multilingual embedder")
    question.press("Switch")
    assert "Moving to the multilingual one" in question.press("Switch")
    settle()

    for code, facts in languages.items():
        firsts = {
            fact: contents(alice.search(asked, metadata_filter={"in": code}))[0]
            for fact, asked in facts.items()
            if asked
        }
        assert [fact for fact, first in firsts.items() if first != fact] == []
    for off_topic in ("Wie hoch ist der Siedepunkt von Wolfram?", "¿Por qué se oxida el hierro?"):
        hits = alice.search(off_topic, metadata_filter={"in": {"in": list(languages)}})
        assert {hit["weak"] for hit in hits} == {True}
    assert suggestions(acme) == []
    assert len(stored_spaces()) == 1
    assert stored_spaces() != stored_spaces("globex")
    assert [entry["detail"] for entry in acme.audit(action="update")][1:] == [
        {"embedder.model": [None, "multilingual"]}
    ]

    owner.open("t/acme/policies/models/").follow("Use the server's").press("Switch")
    settle()
    assert stored_spaces() == stored_spaces("globex")
    assert len(run_sql("SELECT 1 FROM pg_indexes WHERE indexdef LIKE '%hnsw%'")) == 2


def test_work_goes_on_meanwhile_and_the_tenant_may_change_its_mind(acme, alice, monkeypatch):
    monkeypatch.setattr(vectors, "BATCH", 2)
    edited = alice.write("Lunch is at noon")
    alice.write_all(list(GERMAN)[:4])
    sweep()
    monkeypatch.setattr(jobs, "wake_worker", lambda: None)
    refused(alice.put("/settings", json={"embedder": CHOSEN}), 403)
    assert in_use(alice) is None

    acme.configure(embedder=CHOSEN)
    step(), step()
    assert in_use(acme) == {
        "model": DEFAULT,
        "moving_to": "multilingual",
        "passages_left": 3,
        "error": None,
    }
    acme.configure(embedder={"model": "server"})
    settle()
    assert stored_spaces() == {VectorSpace.objects.get(is_default=True).id}

    acme.configure(embedder=CHOSEN)
    step(), step()
    alice.edit(edited, content=QUEUE)
    assert contents(alice.search(QUESTION, semantic_mode="required"))[0] == QUEUE
    with switching.alone():
        elsewhere(step)
    assert "waits for the operator" in in_use(acme)["error"]
    settle()

    assert in_use(acme)["model"] == MULTILINGUAL
    assert len(stored_spaces()) == 1
    assert alice.search(QUEUE)[0]["similarity"] == pytest.approx(1, abs=0.01)


def test_a_download_that_fails_is_named_and_tried_again(acme, alice, monkeypatch):
    def fail(self):
        raise ModelUnavailable("Cannot download it.")

    alice.write(QUEUE)
    with monkeypatch.context() as offline:
        offline.setattr(LocalEmbedder, "ready", fail)
        acme.configure(embedder=CHOSEN)
        sweep()
    assert (in_use(acme)["model"], in_use(acme)["error"]) == (DEFAULT, "Cannot download it.")

    settle()
    assert in_use(acme)["model"] == MULTILINGUAL


def test_the_choice_outlasts_a_restart_a_reembed_and_a_restore(
    acme, alice, outsider, remote, reembed, settings, capsys, tmp_path
):
    alice.write_all(list(GERMAN))
    outsider.write_all(list(GERMAN))
    acme.configure(embedder=CHOSEN)
    settle()
    chosen = stored_spaces()
    fleetlore("backup", tmp_path / "backup.zip")

    assert start(settings, capsys) == ""
    reembed(**remote)
    assert stored_spaces() == chosen
    assert str(Tenant.objects.get(slug="globex").vector_space) == "far-away"
    assert suggestions(outsider) == []

    acme.configure(embedder={"model": "server"})
    settle()
    assert in_use(acme)["model"] == "far-away"
    reembed(**remote)
    assert VectorSpace.objects.count() == 1

    fleetlore("restore", tmp_path / "backup.zip", "--tenant=acme", "--replace")
    settle()
    assert in_use(acme)["model"] == MULTILINGUAL
    assert "Bürohund" in contents(alice.search("What is the animal afraid of?"))[0]
    assert faults() == ""
