from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api import ok, refused
from tests.conftest import everything_stored, sweep
from tests.doors.tools import use
from tests.skills.steps import BODY, act, approved, inbox, installable, propose, proposed, statuses

SKILLS = {"collection": "skills"}


def all_that_it_gets(agent):
    """From every route that can give a skill to an agent."""
    replies = [
        agent.get("/documents/rotate-certs", params=SKILLS),
        agent.get("/documents", params=SKILLS),
        agent.post("/documents/query", json=SKILLS),
        agent.post("/documents/search", json={"query": "certificate"}),
        agent.post("/documents/search", json={"query": "certificate"} | SKILLS),
        agent.get("/skills/installable"),
        agent.post("/skills/installable", json={}),
        agent.get("/skills/rotate-certs/export"),
    ]
    assert all(reply.status_code in (200, 404) for reply in replies)
    return ["rotate-certs" in reply.text for reply in replies]


@pytest.mark.parametrize("action", [None, "defer", "quarantine", "reject"])
def test_agents_get_nothing_that_is_not_active(reviewer, alice, bob, action):
    proposed(alice)
    if action:
        ok(act(reviewer, action, reason="No"))

    assert not any(all_that_it_gets(alice) + all_that_it_gets(bob))
    assert bob.search("certificate") == []
    assert installable(reviewer) == {}
    refused(bob.get("/skills/rotate-certs/versions"), 403)
    refused(bob.get("/skills/rotate-certs/export", params={"version": 1}), 403)
    assert ok(reviewer.get("/documents/rotate-certs", params=SKILLS))["data"]["content"] == BODY


def test_an_active_skill_reaches_its_audience_and_no_other(reviewer, alice, bob, carol, outsider):
    approved(reviewer, alice)
    approved(reviewer, alice, "for-all", document={"visibility": "scope_org"})

    assert all(all_that_it_gets(bob))
    assert not any(all_that_it_gets(carol) + all_that_it_gets(outsider))
    assert list(installable(carol)) == list(installable(reviewer, fleet_id="sales")) == ["for-all"]
    refused(carol.post("/skills/installable", json={"fleet_id": "ops"}), 403)
    refused(propose(carol), 409, "DOC_ID_TAKEN")


def test_a_change_waits_while_the_approved_version_is_served(reviewer, alice, bob):
    target = {"target_content_hash": approved(reviewer, alice)["content_hash"]}

    change = proposed(bob, kind="update", target=target, content=BODY + "3. Check the expiry.\n")

    assert (change["status"], change["version"]) == ("staged", 2)
    assert installable(alice)["rotate-certs"]["content"] == BODY
    assert ok(reviewer.get("/documents/rotate-certs", params=SKILLS))["data"]["version"] == 1
    (card,) = inbox(reviewer)
    assert (card["kind"], card["target"], card["origin"]) == ("update", target, {"agent_id": "bob"})
    assert card["diff"].endswith(" 2. Reload the proxy.\n+3. Check the expiry.\n")

    ok(act(reviewer, "approve"))
    assert installable(alice)["rotate-certs"]["version"] == 2
    assert statuses(reviewer) == ["deprecated", "active"]


def test_a_rejected_change_leaves_the_skill_as_it_was(reviewer, alice):
    approved(reviewer, alice)
    proposed(alice, content="Other")

    ok(act(reviewer, "reject", reason="Worse"))

    assert installable(alice)["rotate-certs"]["content"] == BODY


def test_an_update_must_name_the_text_that_it_changes(reviewer, alice):
    stale = {"kind": "update", "target": {"target_content_hash": "sha256:0"}, "content": "Other"}
    refused(propose(alice, **stale), 404)
    approved(reviewer, alice)

    refused(propose(alice, **stale), 409, "HASH_MISMATCH")
    approved(reviewer, alice, content="Second")
    as_read = installable(alice)["rotate-certs"]
    assert proposed(alice, **as_read | {"content": "Third"})["status"] == "staged"


def test_the_same_proposal_five_times_is_one_card(reviewer, alice):
    source = alice.write("The proxy must be reloaded after a renewal")
    fields = {"cites": [source["id"]], "evidence": "Twice in March"}
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(lambda _: proposed(alice, **fields), range(5)))

    (card,) = inbox(reviewer)
    assert (card["version"], card["evidence"]) == (1, "Twice in March")
    assert [s["content_preview"] for s in card["sources"]] == [source["content"]]


def test_nobody_overwrites_anothers_pending_proposal(reviewer, alice, bob):
    proposed(alice)

    refused(propose(bob, content="Other"), 409, "PROPOSAL_PENDING")
    assert proposed(alice, content="Better")["version"] == 2
    assert statuses(reviewer) == ["deprecated", "staged"]


def test_a_skill_is_no_more_visible_than_what_it_cites(reviewer, alice, bob):
    private = alice.write("My own trick", visibility="scope_agent")

    approved(reviewer, alice, cites=[private["id"]], document={"visibility": "scope_org"})

    assert (list(installable(alice)), list(installable(bob))) == (["rotate-certs"], [])


def test_only_the_tenant_writes_an_active_skill(reviewer, alice):
    chief = reviewer.provision("chief", trust=3)
    for source in ("manual", "forge"):
        refused(propose(chief, source=source), 403)
    assert proposed(chief, status="active")["status"] == "staged"

    assert proposed(reviewer, status="active", source="manual")["status"] == "active"
    assert list(installable(alice)) == ["rotate-certs"]


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"description": "é" * 1025}, "DESCRIPTION_TOO_LARGE", "1,025 characters"),
        ({"content": f"---\ndescription: {'a' * 1025}\n---\n"}, "DESCRIPTION_TOO_LARGE", "1,025"),
        ({"content": "a" * 204_801}, "BODY_TOO_LARGE", "204,801 bytes"),
        ({"description": " "}, "INVALID_ARGUMENTS", "summary or a description"),
        ({"content": "a\x00"}, "INVALID_ARGUMENTS", "U+0000"),
        ({"own": "a" * 40_000}, "INVALID_ARGUMENTS", "32,768 bytes"),
        ({"document": {"doc_id": "Not A Slug"}}, "INVALID_ARGUMENTS", "doc_id"),
        ({"support_files": [{"path": "a", "content": "!", "encoding": "base64"}]}, None, "base64"),
        *(
            (
                {"support_files": [{"path": p, "content": ""} for p in paths.split()]},
                "PATH_VIOLATION",
                "path",
            )
            for paths in (
                "../a",
                "/etc/a",
                "a\\b",
                "C:a",
                "a//b",
                "skill.md",
                "a A",
                "a a/b",
                ".git/config",
            )
        ),
    ],
)
def test_a_bad_proposal_is_refused_before_the_inbox(reviewer, alice, fields, code, cause):
    assert cause in refused(propose(alice, **fields), 422, code)["message"]
    assert inbox(reviewer) == []


def test_the_limits_are_reached_and_a_tenant_can_lower_them(reviewer, alice):
    assert proposed(alice, description="語" * 1024, content="a " * 102_400)["status"] == "staged"

    reviewer.configure(skills_factory={"description_max_bytes": 40, "body_max_bytes": 100})
    refused(propose(alice, description="a" * 41), 422, "DESCRIPTION_TOO_LARGE")
    refused(propose(alice, content="a" * 101), 422, "BODY_TOO_LARGE")


def test_two_skills_cannot_share_a_folder(reviewer, alice):
    proposed(alice, "agent/rotate_certs")

    assert "rotate-certs" in refused(propose(alice), 409, "DOC_ID_TAKEN")["message"]
    ok(act(reviewer, "reject", "agent/rotate_certs", reason="No"))
    assert proposed(alice)["status"] == "staged"


def test_what_lies_beside_the_files_is_redacted(reviewer, alice):
    data = proposed(alice, evidence={"from": "dana@example.com"})
    ok(act(reviewer, "reject", reason="Ask dana@example.com"))

    assert data["evidence"] == {"from": "«EMAIL»"}
    assert "dana@" not in everything_stored()


def test_deleting_deprecates_and_is_not_for_its_author(reviewer, alice):
    approved(reviewer, alice)

    refused(alice.delete("/documents/rotate-certs", params=SKILLS), 403)
    ok(reviewer.delete("/documents/rotate-certs", params=SKILLS), 204)

    assert (installable(alice), statuses(reviewer)) == ({}, ["deprecated"])
    refused(reviewer.get("/documents/rotate-certs", params=SKILLS), 404)


def test_skills_are_found_by_meaning_and_queried_by_field(reviewer, alice, embedder_switch):
    approved(reviewer, alice)
    approved(
        reviewer,
        alice,
        "invoices",
        name="Invoices",
        description="Chases late payers.",
        domain="money",
    )

    def found(words):
        reply = ok(alice.post("/documents/search", json={"query": words} | SKILLS))
        return [hit["doc_id"] for hit in reply["results"]]

    assert found("customer owes us") == ["invoices"]
    assert found("https is broken")[0] == "rotate-certs"
    assert found("boiling point of tungsten") == []
    where = {"where": {"domain": "money", "status": "active"}}
    assert [d["doc_id"] for d in ok(alice.post("/documents/query", json=SKILLS | where))] == [
        "invoices"
    ]
    embedder_switch(False)
    assert found("late payers") == ["invoices"]


PLAIN = {"doc_id": "rotate-certs", "data": {"summary": "Renews a certificate"}} | SKILLS


def test_a_bare_proposal_is_accepted_waits_and_can_be_withdrawn(acme, alice, bob):
    assert ok(alice.post("/documents", json=PLAIN))["data"]["status"] == "staged"
    assert not any(all_that_it_gets(bob))

    refused(bob.delete("/documents/rotate-certs", params=SKILLS), 404)
    ok(alice.delete("/documents/rotate-certs", params=SKILLS), 204)
    assert inbox(acme) == []


def test_a_private_skill_that_is_proposed_again_stays_private(acme, alice):
    proposed(alice, document={"visibility": "scope_agent"})
    ok(act(acme, "reject", reason="Too short"))

    assert ok(propose(alice, content="Longer"))["visibility"] == "scope_agent"


def test_what_was_served_with_no_review_stays_served_until_a_person_decides(acme, alice, bob):
    acme.configure(skills_factory={"enabled": False})
    ok(alice.post("/documents", json=PLAIN))
    for slug in ("kept", "dropped"):
        proposed(alice, slug)
    refused(propose(bob), 403)
    refused(acme.get("/skills-inbox"), 403, "SKILLS_FACTORY_DISABLED")
    assert proposed(alice, "bad", content="rm -rf /")["status"] == "quarantined"

    acme.configure(skills_factory={"enabled": None})
    sweep()
    assert [card["status"] for card in inbox(acme)] == ["active"] * 3
    ok(act(acme, "defer", "kept"))
    ok(act(acme, "approve", "kept"))
    ok(act(acme, "reject", "dropped", reason="No"))
    ok(act(acme, "edit", content="Edited"))
    ok(act(acme, "reject", reason="The edit is worse"))

    assert all(all_that_it_gets(bob))
    assert list(installable(bob)) == ["kept", "rotate-certs"]
    assert [card["slug"] for card in inbox(acme)] == ["rotate-certs"]


def test_what_is_private_to_one_agent_cannot_become_anothers_skill(reviewer, alice, bob):
    approved(reviewer, alice)
    secret = bob.write("The spare key is under the mat", visibility="scope_agent")

    refused(propose(bob, content=secret["content"], cites=[secret["id"]]), 403)
    refused(propose(bob, document={"visibility": "scope_agent"}), 403)

    assert statuses(reviewer) == ["active"]


def test_an_update_says_that_it_waits_and_its_author_can_withdraw_it(acme, alice, bob):
    approved(acme, alice)
    named = {"collection": "skills", "doc_id": "rotate-certs"}
    data = {"summary": "Renews it.", "content": "Renew it."}

    assert use(bob, "caura_doc", op="write", **named, data=data)["status"] == "staged"
    use(bob, "caura_doc", op="delete", **named)

    assert statuses(acme) == ["active", "deprecated"]
