import pytest

from tests.api import ok
from tests.skills.steps import BODY, approved, inbox, installable, proposed, solve, statuses
from tests.skills.test_forge import DNS

CARD = "t/acme/skills/card/rotate-certs"


def test_a_forged_skill_shows_its_evidence_and_is_approved(reviewer, acme, alice, bob):
    solve([alice, bob, acme.provision("dave")])
    card = reviewer.open("t/acme/skills/").press("Run Forge").follow("OOMKilled")
    assert "It worked in 3 runs, by 3 agents" in card
    cited = [line for line in card.texts(".markdown li") if line.startswith("[")]
    listed = [line for line in card.texts(".rows li") if line.startswith("[")]
    assert [line[:20] for line in listed] == [line[:20] for line in cited] != []
    assert "Approved" in card.press("Yes, approve")
    assert len(installable(bob)) == 1
    assert acme.audit(action="approve")[0]["person"] == reviewer.person.email


def test_a_stopped_cluster_says_what_it_lacks(reviewer, acme, alice, bob, carol):
    *_, symptom, fix = solve([alice, bob, carol])
    solve([acme.provision(name) for name in "xyz"], solutions=DNS, visibility="scope_agent")

    page = reviewer.open("t/acme/skills/").press("Run Forge")

    assert "It needs 1 more successful run, from 1 other agent in the fleet ops." in page
    assert "1 run in sales, but fleets do not pool" in page
    assert "hostnames" not in page
    for note in (symptom, fix):
        acme.edit(note, visibility="scope_org")
    assert "New drafts: 1." in page.press("Run Forge")


@pytest.mark.parametrize(
    ("action", "status"),
    [("defer", "staged"), ("quarantine", "quarantined"), ("reject", "rejected")],
)
def test_the_other_decisions(reviewer, acme, alice, action, status):
    proposed(alice)
    reviewer.open(CARD).press(f"Yes, {action}", reason="Not like this.")
    assert statuses(acme) == [status]
    assert acme.audit(action=action)[0]["person"] == reviewer.person.email


def test_a_rejection_needs_a_reason(reviewer, acme, alice):
    proposed(alice)
    assert "Give a reason" in reviewer.open(CARD).press("Yes, reject")
    assert statuses(acme) == ["staged"]


def test_only_the_text_that_was_seen_can_be_approved(reviewer, alice, bob):
    proposed(alice)
    seen = reviewer.open(CARD)
    proposed(alice, content=f"{BODY}3. Something else.\n")
    refusal = seen.press("Yes, approve")
    assert (refusal.status, "Something else" in refusal) == (409, True)
    assert installable(bob) == {}


def test_an_edit_waits_beside_the_served_version(reviewer, acme, alice, bob):
    approved(acme, alice)
    proposed(alice, content=f"{BODY}3. Tell the team.\n", kind="update", target=target(acme))
    edited = BODY.replace("\n", "\r\n") + "3. Tell nobody.\r\n"
    card = reviewer.open(CARD).follow("Edit").press("Save", content=edited)
    assert card.texts(".diff .added") == ["+3. Tell nobody."]
    assert inbox(acme)[0]["content"] == f"{BODY}3. Tell nobody.\n"
    assert installable(bob)["rotate-certs"]["content"] == BODY


def target(acme):
    return {"target_content_hash": installable(acme)["rotate-certs"]["content_hash"]}


def test_markdown_is_rendered_but_hides_nothing(reviewer, alice):
    links = "[safe](javascript:alert(1)) ![x](https://a.example/x.png) <!-- a comment -->"
    proposed(alice, content=f"# Steps\n\n1. **Go**\n\n{links}\n")
    page = reviewer.open(CARD)
    assert page.texts(".markdown li strong") == ["Go"]
    assert page.texts(".markdown > p") == [links]


def test_a_card_shows_a_reviewer_no_more_than_their_role_may_read(owner, reviewer, acme, alice):
    acme.configure(skills_factory={"forge": {"min_distinct_agents": 1}})
    solve([alice] * 3, visibility="scope_agent")
    notes = solve([acme.provision(name, fleet="sales") for name in ("ann", "ben", "cy")])
    ok(acme.post("/skills/forge", json={}))
    private, shared = sorted(inbox(acme), key=lambda card: card["visibility"])
    approved(acme, alice, content="Private words", document={"visibility": "scope_agent"})
    proposed(alice, content="Shared words", document={"visibility": "scope_team"})

    def opened(person, card):
        return person.open(f"t/acme/skills/card/{card['slug']}")

    assert (opened(reviewer, private).status, opened(reviewer, shared).status) == (404, 200)
    assert len(reviewer.open("t/acme/skills/").texts("tbody tr")) == 2
    updated = {"slug": "rotate-certs"}
    assert "Private words" in opened(owner, updated)
    assert "Private words" not in opened(reviewer, updated)
    assert "Shared words" in opened(reviewer, updated)

    for note in notes:
        acme.edit(note, visibility="scope_agent")
    assert (opened(reviewer, shared).status, opened(owner, shared).status) == (404, 200)
