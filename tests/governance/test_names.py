"""The model for names and places: the real one, fetched as a tenant or an operator would."""

import socket
import time

import psutil
import pytest
import spacy
from django.core.management import call_command

from core import jobs
from core.models import Job
from governance import name_model
from inference.names import download
from tests.api import ok, refused
from tests.conftest import sweep
from tests.console.visitor import signed_in

POLICIES = "t/acme/policies/"
MODEL = "/redaction/name-model"
BOTH = {"person": "mask", "location": "mask"}


@pytest.fixture(autouse=True)
def folder(settings, tmp_path):
    """An empty one."""
    settings.NAME_MODEL_DIR = str(tmp_path / "names")
    return tmp_path / "names"


@pytest.fixture(scope="module")
def fetched(tmp_path_factory):
    return tmp_path_factory.mktemp("names")


@pytest.fixture
def installed(settings, fetched):
    settings.NAME_MODEL_DIR = str(fetched)
    call_command("fetch_name_model")


@pytest.fixture
def owner(tenants):
    return signed_in("owner")


def downloads():
    children = psutil.Process().children()
    living = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in living if download.__name__ in child.cmdline()]


def run_download(folder):
    """Starts it, lets it end, and has the job look at what came of it."""
    sweep()
    while (latest := download.latest(folder)) and not latest.failure:
        time.sleep(0.05)
    sweep()


def actions(tenant):
    return ok(tenant.get("/settings"))["governance"]["pii"]["actions"]


def test_one_click_fetches_the_model_and_masks_names(owner, acme, alice, outsider, folder):
    text = "Margaret Hamilton moved to Lisbon in May."

    page = owner.open(POLICIES).press("Fetch the model and mask names", email="off")
    assert page.main.select("[data-poll] progress")
    assert "Saved" in page.press("Save")
    assert (actions(acme)["email"], alice.write(text)["content"]) == ("off", text)
    run_download(folder)

    assert alice.write(text, run_id="2")["content"] == "«NAME» moved to Lisbon in May."
    assert outsider.write(text)["content"] == text
    assert not owner.open(f"{POLICIES}name-model/").main.select("[data-poll], button")
    assert acme.audit(resource_type="name_model")[0]["detail"]["actions"] == {"person": "mask"}


def test_a_failed_download_says_so_and_keeps_the_choice(owner, acme, folder, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    owner.open(POLICIES).press("Save", location="refuse")
    Job.objects.update(attempts=jobs.MAX_ATTEMPTS - 1)

    run_download(folder)

    page = owner.open(POLICIES)
    assert "could not download it from the Hugging Face hub" in page
    assert ok(acme.get(MODEL))["status"] == "failed"
    assert "location" not in actions(acme)
    page.press("Try again")
    assert ok(acme.get(MODEL))["actions"] == {"location": "refuse"}
    owner.open(POLICIES).press("Save", location="off")
    assert ok(acme.get(MODEL))["status"] == "absent"


def test_all_share_one_download_and_a_killed_one_starts_again(acme, globex, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent_hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        for tenant in (acme, acme, globex):
            ok(tenant.post(MODEL, json={"actions": BOTH}), 202)
            sweep()
        (first,) = downloads()
        assert ok(globex.get(MODEL))["status"] == "downloading"

        first.kill()
        first.wait()
        assert ok(acme.get(MODEL))["error"] == "The download was interrupted."
        sweep()
        sweep()

        (second,) = downloads()
        second.kill()
        second.wait()


def test_a_policy_cannot_need_a_model_that_is_not_there(acme):
    reply = acme.put("/settings", json={"governance": {"pii": {"actions": {"person": "mask"}}}})

    assert "fetch_name_model" in refused(reply, 422)["message"]
    assert actions(acme) == {}


def test_what_is_masked_and_what_stays(installed, acme, alice):
    acme.configure(governance={"pii": {"actions": BOTH, "allow": ["Kafka"]}})
    filler = "and the queue drained " * 200
    expected = {
        "Ask Dr. Sean O'Brien or Ludwig van Beethoven.": "Ask Dr. «NAME» or «NAME».",
        "😀 Zoë Müller moved to São Paulo": "😀 «NAME» moved to «PLACE»",
        "Owner: Priya Raman; Mail: priya@example.com": "Owner: «NAME»; Mail: «EMAIL»",
        f"It ran {filler}until Mar\u200bgaret Hamilton left": f"It ran {filler}until «NAME» left",
        "Microsoft restarts Kafka on Tuesday.": "Microsoft restarts Kafka on Tuesday.",
    }

    for text, stored in expected.items():
        assert alice.write(text)["content"] == stored
        for sample in (text, stored):
            assert ok(acme.post("/redaction/preview", json={"text": sample}))["text"] == stored


def test_a_lost_model_stops_writes_but_not_the_console(
    installed, owner, acme, alice, settings, folder
):
    assert not name_model.is_needed_by_a_tenant()
    acme.configure(governance={"pii": {"actions": BOTH}})
    settings.NAME_MODEL_DIR = str(folder)

    refused(alice.post("/memories", json={"content": "anything"}), 503, "REDACTION_FAILED")
    assert name_model.is_needed_by_a_tenant()
    page = owner.open(POLICIES).press("Fetch the model", allow="Kafka")
    assert (page.status, page.texts("[name=allow]")) == (422, ["Kafka"])
    assert page.main.select("[data-poll]")
    page.press("Save", person="off", location="off")
    alice.write("anything")


def test_an_operator_may_supply_a_spacy_pipeline(acme, alice, folder):
    german = spacy.blank("de")
    german.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Jürgen"}])
    german.to_disk(folder)
    acme.configure(governance={"pii": {"actions": BOTH}})

    assert alice.write("Das weiß Jürgen.")["content"] == "Das weiß «NAME»."
