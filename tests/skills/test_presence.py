from tests.api import ok, refused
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
