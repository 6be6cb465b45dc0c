import pytest

from tests.api import at, ok, refused
from tests.skills.steps import BODY, act, approved, inbox, installable, proposed, report, statuses


def roll_back(reviewer, agent_id, **fields):
    return ok(reviewer.post(f"/agents/{agent_id}/rollback", json={"since": "2020-01-01"} | fields))


@pytest.fixture
def source(reviewer, alice, bob):
    """Bob's memory, on which Alice's approved skill rests."""
    memory = bob.write("The proxy must be reloaded after a renewal")
    approved(reviewer, alice, cites=[memory["id"]])
    return memory


@pytest.mark.parametrize(
    ("befall", "reason"),
    [
        (
            lambda _, bob, m: bob.write("The proxy reloads itself", supersedes_id=m["id"]),
            "superseded",
        ),
        (lambda _, bob, m: bob.edit(m, content="Never reload it"), "rewritten"),
        (lambda _, bob, m: bob.delete(at(m)), "deleted"),
        (lambda reviewer, *_: roll_back(reviewer, "bob"), "rolled back"),
    ],
)
def test_a_skill_returns_to_the_inbox_when_its_source_gives_way(
    reviewer, bob, source, befall, reason
):
    befall(reviewer, bob, source)

    assert installable(bob) == {}
    (card,) = inbox(reviewer)
    assert card["status"] == "stale"
    assert source["id"] in card["reason"]
    assert reason in card["reason"]

    ok(act(reviewer, "approve"))
    assert list(installable(bob)) == ["rotate-certs"]


def test_harmless_changes_leave_it_active(bob, source):
    bob.edit(source, title="Proxy", weight=0.9, status="confirmed", visibility="scope_org")

    assert list(installable(bob)) == ["rotate-certs"]


def test_it_cannot_be_approved_while_its_evidence_is_private(reviewer, bob, source):
    bob.edit(source, visibility="scope_agent")

    assert inbox(reviewer)[0]["sources"][0]["content_preview"] is None
    refused(act(reviewer, "approve"), 409, "EVIDENCE_NARROWER")
    bob.edit(source, visibility="scope_team")
    assert list(installable(bob)) == ["rotate-certs"]


def test_a_stale_skill_shows_again_if_its_replacement_is_rejected(reviewer, alice, bob, source):
    ok(bob.delete(at(source)), 204)
    proposed(alice, content="Other")
    assert [card["version"] for card in inbox(reviewer)] == [2]

    ok(act(reviewer, "reject", reason="No"))

    assert [(card["version"], card["status"]) for card in inbox(reviewer)] == [(1, "stale")]


def test_bad_outcomes_from_several_agents_make_it_stale(reviewer, alice, bob):
    approved(reviewer, alice)
    for _ in range(3):
        report(alice, "failure", skills=["rotate-certs"])
    assert installable(bob)["rotate-certs"]["weight"] == 0.35

    report(bob, "failure", skills=["rotate-certs"])
    assert inbox(reviewer)[0]["reason"] == "It failed for 2 agents, and worked for 0."

    ok(act(reviewer, "approve"))
    report(bob, "failure", skills=["rotate-certs"])
    assert statuses(reviewer) == ["active"]


def test_failures_must_outnumber_successes(reviewer, alice, bob):
    reviewer.configure(skills_factory={"stale_after_failing_agents": 1})
    approved(reviewer, alice)

    report(alice, "success", skills=["rotate-certs"])
    report(bob, "failure", skills=["rotate-certs"])
    assert statuses(reviewer) == ["active"]

    report(alice, "failure", skills=["rotate-certs"])
    assert statuses(reviewer) == ["stale"]


def test_a_rollback_takes_back_an_agents_skills_and_can_be_undone(reviewer, alice):
    rogue = reviewer.provision("rogue", trust=3)
    approved(reviewer, alice)
    approved(reviewer, alice, "deleted")
    approved(reviewer, rogue, content="Planted")
    proposed(rogue, "waiting")
    ok(rogue.delete("/documents/deleted", params={"collection": "skills"}), 204)

    assert roll_back(reviewer, "rogue", dry_run=True)["skills"] == [
        "deleted",
        "rotate-certs",
        "waiting",
    ]
    assert installable(alice)["rotate-certs"]["content"] == "Planted"
    done = roll_back(reviewer, "rogue")

    assert {slug: s["content"] for slug, s in installable(alice).items()} == {
        "deleted": BODY,
        "rotate-certs": BODY,
    }
    assert inbox(reviewer) == []

    ok(reviewer.post(f"/rollbacks/{done['id']}/undo"))
    assert {slug: s["content"] for slug, s in installable(alice).items()} == {
        "rotate-certs": "Planted"
    }
    assert [card["slug"] for card in inbox(reviewer)] == ["waiting"]


def test_a_rollback_leaves_later_work_alone(reviewer, alice, bob):
    approved(reviewer, alice)
    approved(reviewer, bob, content="Planted")
    approved(reviewer, alice, content="Mended")

    assert roll_back(reviewer, "bob")["skills"] == []
    assert installable(alice)["rotate-certs"]["content"] == "Mended"


def test_what_a_rollback_restores_is_stale_if_its_source_has_gone(reviewer, bob, source):
    approved(reviewer, reviewer.provision("rogue"), content="Planted")
    ok(bob.delete(at(source)), 204)

    roll_back(reviewer, "rogue")

    assert statuses(reviewer) == ["stale", "deprecated"]
