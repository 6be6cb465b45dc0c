import json
from datetime import timedelta

import pytest
from django.utils import timezone

from core.jobs import run_due_jobs
from memory.models import Posting, TermCount
from tests.api import at, contents, ids, ok, refused
from tests.conftest import inside
from tests.serving.server import eventually


def delete_matching(api, body=None, **params):
    return api.request("DELETE", "/memories", params=params, json=body)


def test_a_deleted_memory_leaves_every_read_but_is_kept(alice):
    memory = alice.write("Short-lived")

    ok(alice.delete(at(memory)), 204)

    refused(alice.get(at(memory)), 404)
    refused(alice.delete(at(memory)), 404)
    assert alice.list() == alice.search("short-lived") == []
    assert alice.search("short-lived", status_filter="deleted") == []
    (kept,) = alice.list(include_deleted=True)
    assert (kept["status"], kept["content"]) == ("deleted", "Short-lived")
    assert alice.write("Short-lived")["id"] != memory["id"]


def test_only_an_administrator_restores(acme, alice):
    memory = alice.write("Deleted by mistake: ZX-81")
    ok(acme.delete(at(memory)), 204)

    refused(alice.set_status(memory, "active"), 404)
    ok(acme.set_status(memory, "active"))

    (found,) = alice.search("ZX-81", diagnostic=True)
    assert found["deleted_at"] is None
    assert found["score_parts"]["keywords"] > 0


def test_the_keyword_index_is_empty_once_everything_is_deleted(acme, alice):
    short, long = alice.write("Alpha beta"), alice.write("Gamma delta. " * 400, title="Long")
    alice.edit(short, content="Beta epsilon", visibility="scope_org")
    alice.edit(long, title="Longer", visibility="scope_agent")
    alice.edit(long, content="Zeta eta. " * 300)

    reply = alice.post("/memories/bulk-delete", json={"ids": ids([short, long, short])})

    assert ok(reply) == {"deleted": 2}
    with inside():
        assert not Posting.objects.exists()
        assert not TermCount.objects.exists()


@pytest.mark.parametrize("count", [0, 1001])
def test_bulk_delete_takes_one_to_a_thousand_ids(alice, count):
    many = ["00000000-0000-7000-8000-000000000000"] * count

    refused(alice.post("/memories/bulk-delete", json={"ids": many}), 400)


@pytest.mark.parametrize(
    ("params", "body"),
    [
        ({}, None),
        ({}, {}),
        ({"tenant_id": "acme"}, {"metadata_filter": {}}),
        ({"scope": "all"}, {"exclude_ids": []}),
        ({"flete": "red", "status": "active"}, None),
        ({"status": "active"}, {"flete": "red"}),
        ({"fleet_id": ""}, None),
    ],
)
def test_a_delete_with_no_sound_filter_is_refused(acme, alice, params, body):
    alice.write("Must survive")

    refused(delete_matching(acme, body, **params), 422)

    assert len(acme.list()) == 1


@pytest.mark.parametrize("value", [3, "3", True, 1, [], [3], None])
def test_list_search_and_delete_agree_on_metadata(alice, value):
    values = [3, "3", True, 1, [], [3], None]
    alice.write_all([{"content": f"Note {v!r}", "metadata": {"0": v}} for v in values] + ["Note"])
    wanted, expected = {"0": value}, [f"Note {value!r}"]
    expected += ["Note [3]"] * (value == 3)

    assert sorted(contents(alice.list(metadata_filter=json.dumps(wanted)))) == expected
    assert sorted(contents(alice.search("note", metadata_filter=wanted))) == expected
    ok(delete_matching(alice, {"metadata_filter": wanted}), 204)
    assert sorted(contents(alice.list(status="deleted"))) == expected


def test_excluded_ids_are_spared(alice):
    spared, *_ = alice.write_all([f"Task {n}" for n in range(3)])

    ok(delete_matching(alice, {"exclude_ids": [spared]}, memory_type="task"), 204)

    assert ids(alice.list()) == [spared]


@pytest.fixture
def expired(alice):
    soon = timezone.now() + timedelta(seconds=0.5)
    memory = alice.write("Valid for a moment", expires_at=soon.isoformat())
    eventually(lambda: timezone.now() > soon)
    return memory


def test_an_expired_memory_is_gone_before_any_job_runs(alice, expired):
    refused(alice.get(at(expired)), 404)
    assert alice.list() == alice.search("valid for a moment") == []
    assert ok(alice.get("/memories/stats"))["total"] == 0
    assert alice.write("Valid for a moment")["id"] != expired["id"]


def test_expiry_is_recorded(acme, alice, expired):
    lasting = alice.write("Valid for long", expires_at="2999-01-01")

    run_due_jobs()

    (entry,) = acme.audit(action="expire")
    assert (entry["resource_id"], entry["credential"]) == (expired["id"], "system")
    assert ids(alice.list()) == [lasting["id"]]


@pytest.mark.parametrize("wanted", [{"customer": "dana@example.com"}, {"auto_chunked": True}])
def test_a_filter_that_could_never_match_is_refused(alice, wanted):
    error = refused(delete_matching(alice, {"metadata_filter": wanted}), 422)

    assert "metadata_filter" in error["message"]


def test_many_memories_expire_a_batch_at_a_time(acme, alice, monkeypatch):
    monkeypatch.setattr("memory.writing.deleting._BATCH", 2)
    alice.write_all([{"content": f"Stale {n}", "expires_at": "2020-01-01"} for n in range(5)])

    run_due_jobs()

    assert len(acme.audit(action="expire")) == 5
