from datetime import timedelta

from django.db.models import F

from skills.models import Installation
from skills.presence import heartbeats
from tests.api import ok, refused
from tests.conftest import everything_stored, inside
from tests.lifecycle.erasure.steps import finish, suppress
from tests.skills.steps import approved, installable


def beat(api, **fields):
    return api.post("/heartbeat", json={"client": "openclaw", "version": "0.1.0"} | fields)


def on_disk(api):
    return {data["folder"]: data["content_hash"] for data in installable(api).values()}


def test_a_heartbeat_says_which_skills_need_a_sync_and_is_not_audited(acme, alice):
    for slug in ("kept", "changed"):
        approved(acme, alice, slug, content=f"# {slug}\n\n1. Do it.\n")
    reader = acme.provision("alice", read_only=True)
    copies = on_disk(reader) | {"gone": "0" * 64}
    approved(acme, alice, "changed", content="# Changed\n\n1. Do it better.\n")
    approved(acme, alice, "new")
    latest = acme.audit(limit=1)

    drift = ok(beat(reader, skills=copies))

    assert drift == {"out_of_date": ["changed"], "missing": ["new"], "withdrawn": ["gone"]}
    assert not any(ok(beat(reader, skills=on_disk(reader))).values())
    assert acme.audit(limit=1) == latest
    refused(beat(acme), 403, "MISSING_AGENT_ID")
    refused(beat(acme, agent_id="nobody"), 403, "AGENT_NOT_REGISTERED")


def installations(api, agent_id="alice", **options):
    return ok(api.get(f"/agents/{agent_id}", **options))["installations"]


def test_an_installation_is_judged_against_what_is_served_to_its_agent_now(acme, alice, bob):
    for slug in ("kept", "changed", "retired"):
        approved(acme, alice, slug, content=f"# {slug}\n\n1. Do it.\n")
    ok(beat(alice, skills=on_disk(alice)))
    assert installations(acme)[0]["skills_behind"] == 0

    approved(acme, alice, "changed", content="# Changed\n\n1. Do it better.\n")
    approved(acme, alice, "private", document={"visibility": "scope_agent"})
    approved(acme, bob, "bobs", document={"visibility": "scope_agent"}, content="# Bob's\n")
    ok(acme.delete("/documents/retired", params={"collection": "skills"}), 204)
    ok(beat(alice, version="0.2.0"))

    (seen,) = installations(acme)
    assert (seen["version"], seen["alive"], seen["skills_behind"]) == ("0.2.0", True, 3)
    assert seen["skills"] == {
        "current": 1,
        "out_of_date": ["changed"],
        "missing": ["private"],
        "withdrawn": ["retired"],
        "unknown": 0,
    }
    assert installations(bob) == [seen | {"skills": None}]
    with inside():
        Installation.objects.update(last_seen_at=F("last_seen_at") - timedelta(minutes=16))
    assert not ok(acme.get("/agents"))[0]["installations"][0]["alive"]


def test_installations_are_few_masked_private_to_their_user_and_go_with_their_owner(
    acme, alice, bob, monkeypatch
):
    monkeypatch.setattr(heartbeats, "MAX_INSTALLATIONS", 3)
    for host in ("oldest", "ann@example.com", "bea@example.com", "ann@example.com"):
        ok(beat(alice, host=host))
    ok(beat(alice, host="cys-laptop", user_id="cy"))
    ok(beat(bob, host="bobs-server"))

    assert [each["host"] for each in installations(acme)] == ["cys-laptop", "«EMAIL»", "«EMAIL»"]
    assert "example.com" not in everything_stored()
    assert len(installations(alice, headers={"X-User-ID": "dee"})) == 2
    finish(acme, suppress(acme, user_id="cy"))
    assert len(installations(acme)) == 2
    finish(acme, suppress(acme, agent_id="alice"))
    assert (len(installations(acme)), len(installations(acme, "bob"))) == (0, 1)
    ok(acme.delete("/agents/bob"), 204)
    assert "bobs-server" not in everything_stored()
