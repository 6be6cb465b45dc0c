from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db.models import F

from skills.models import SkillVersion
from tests.api import ok, refused
from tests.conftest import inside, sweep
from tests.skills.steps import act, approved, inbox, installable, propose, proposed, solve, statuses


def after(days):
    with inside():
        earlier = {name: F(name) - timedelta(days=days) for name in ("updated_at", "deferred_at")}
        SkillVersion.objects.update(**earlier)
    sweep()


def test_an_agents_waiting_proposals_have_a_cap(reviewer, alice, bob):
    reviewer.configure(skills_factory={"max_waiting_proposals": 2})
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda slug: propose(alice, slug), "abcd"))

    assert sorted(reply.status_code for reply in replies) == [200, 200, 409, 409]
    first, second = refused(propose(alice, "e"), 409, "TOO_MANY_PROPOSALS")["details"]["waiting"]
    proposed(alice, first, content="Better")
    proposed(bob, "bobs")
    ok(act(reviewer, "approve", first))
    proposed(alice, "e")
    ok(alice.delete(f"/documents/{second}", params={"collection": "skills"}), 204)
    proposed(alice, "f")


def test_a_proposal_expires_and_an_undo_gives_it_a_new_term(reviewer, alice):
    approved(reviewer, alice)
    proposed(alice, content="Other")
    after(29)
    assert statuses(reviewer) == ["active", "staged"]

    after(2)

    assert statuses(reviewer) == ["active", "deprecated"]
    assert "expired" in ok(reviewer.get("/skills/rotate-certs/versions"))[0]["reason"]
    assert (len(installable(alice)), len(reviewer.audit(action="expire"))) == (1, 1)
    (change,) = ok(reviewer.get("/changes", params={"kind": "expiry"}))["items"]
    ok(reviewer.post(f"/changes/{change['id']}/undo"))
    after(29)
    assert [card["reason"] for card in inbox(reviewer)] == [None]
    after(2)
    assert inbox(reviewer) == []


def test_only_what_an_agent_proposed_and_nobody_has_touched_expires(reviewer, alice, bob):
    solve([alice, bob, reviewer.provision("dave")])
    proposed(reviewer, "tenants")
    for slug in ("deferred", "forgotten"):
        proposed(alice, slug)
    after(20)
    ok(act(reviewer, "defer", "deferred"))

    after(20)

    assert len(inbox(reviewer)) == 3
    assert [card["slug"] for card in inbox(reviewer, status="deprecated")] == ["forgotten"]
    reviewer.configure(skills_factory={"proposal_expiry_days": 10})
    sweep()
    assert len(inbox(reviewer)) == 2
