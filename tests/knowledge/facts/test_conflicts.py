import pytest

from tests.api import Api, contents, ok, refused
from tests.knowledge.facts.steps import (
    FORTY_FIVE,
    SIXTY,
    THIRTY,
    conflicts,
    resolve,
    roll_back,
    rulings,
    settle,
    settled,
    statuses,
    undo,
)

TWO_FACTS = "The gateway timeout is 30 seconds. The gateway logs in JSON."


@pytest.fixture
def chief(acme):
    return acme.provision("chief", trust=2)


@pytest.fixture
def pair(chief, alice):
    return chief.write(THIRTY), settled(alice, FORTY_FIVE)


def test_a_less_trusted_newcomer_leaves_both_flagged_in_every_result(pair, alice, carol):
    old, new = pair
    hits = {hit["id"]: hit for hit in alice.search("gateway timeout")}
    assert [(hits[m["id"]]["status"], hits[m["id"]]["conflicts_with"]) for m in pair] == [
        ("conflicted", [new["id"]]),
        ("conflicted", [old["id"]]),
    ]
    (conflict,) = conflicts(alice)
    assert (conflict["earlier"]["id"], conflict["later"]["id"]) == (old["id"], new["id"])
    assert "less trust" in conflict["reason"]
    assert conflicts(carol) == []

    # Its author cannot clear the flag by setting its own side's status.
    ok(alice.set_status(new, "active"))
    settle()
    question = {"query": "gateway timeout"}
    assert ok(alice.post("/recall", json=question))["summary"].count("conflicted") == 2
    recalled = ok(alice.post("/compact/recall", json=question))["memories"]
    assert [len(each["conflicts_with"]) for each in recalled] == [1, 1]


@pytest.mark.parametrize(
    ("first", "second", "outcome", "why"),
    [
        ({"pinned": True}, {}, "conflict", "pinned"),
        ({"ts_valid_start": "2025-01-01"}, {"ts_valid_start": "2025-01-01"}, "suspected", "later"),
        ({"visibility": "scope_org"}, {}, "suspected", "Not all readers"),
        ({"content": TWO_FACTS}, {}, "suspected", "a part"),
    ],
)
def test_a_person_is_asked_only_where_a_change_is_blocked(alice, first, second, outcome, why):
    old, new = alice.write(**{"content": THIRTY} | first), settled(alice, FORTY_FIVE, **second)

    (ruling,) = rulings(alice)
    assert (ruling["outcome"], len(conflicts(alice))) == (outcome, outcome == "conflict")
    assert why in ruling["reason"]
    assert "outdated" not in statuses(alice, old, new)


@pytest.mark.parametrize(
    ("keep", "outcome", "after"),
    [
        ("later", "replaced", ["outdated", "active"]),
        ("earlier", "overruled", ["active", "archived"]),
        ("both", "kept_both", ["active", "active"]),
    ],
)
def test_a_decision_holds_and_undoing_it_brings_the_question_back(acme, pair, keep, outcome, after):
    (conflict,) = conflicts(acme)
    ruling = ok(resolve(acme, conflict, keep))
    assert (ruling["outcome"], ruling["judge"], statuses(acme, *pair)) == (outcome, "person", after)
    settle()
    assert (statuses(acme, *pair), conflicts(acme)) == (after, [])
    refused(resolve(acme, conflict, keep), 409)

    ok(undo(acme, ruling))
    settle()
    assert statuses(acme, *pair) == ["conflicted", "conflicted"]
    assert len(conflicts(acme)) == 1


def test_only_who_may_edit_both_decides(acme, pair, alice, chief, carol, outsider):
    (conflict,) = conflicts(acme)
    reader = Api(ok(acme.post("/admin/tenant-keys", json={"read_only": True}), 201)["raw_key"])
    for api, status in ((alice, 403), (chief, 403), (reader, 403), (carol, 404), (outsider, 404)):
        refused(resolve(api, conflict, "later"), status)
        refused(undo(api, conflict), status)

    admin = acme.provision("admin", trust=3)
    refused(undo(admin, ok(resolve(acme, conflict, "both"))), 403)


def test_a_conflict_whose_words_have_changed_cannot_be_decided_unread(acme, pair, alice):
    (conflict,) = conflicts(acme)
    alice.edit(pair[1], content="The gateway timeout is now 9000 seconds.")

    assert "changed since" in refused(resolve(acme, conflict, "later"), 409)["message"]


@pytest.mark.parametrize("end", ["rollback", "archive", "overtake"])
def test_a_conflict_ends_with_one_of_its_sides(acme, pair, alice, chief, end):
    if end == "rollback":
        roll_back(acme, "alice")
    elif end == "archive":
        ok(alice.set_status(pair[1], "archived"))
    else:
        chief.write(SIXTY)
    settle()

    assert conflicts(acme) == []
    (hit,) = alice.search("gateway timeout")
    assert (hit["status"], hit["conflicts_with"]) == ("active", [])
    assert hit["content"] == (SIXTY if end == "overtake" else THIRTY)


def test_rulings_come_in_pages(alice):
    for text in (THIRTY, FORTY_FIVE, SIXTY):
        settled(alice, text)
    first = ok(alice.get("/rulings", params={"limit": 1, "outcome": "replaced"}))

    assert first["items"] + rulings(alice, cursor=first["next_cursor"]) == rulings(alice)
    assert (len(rulings(alice)), rulings(alice, outcome="merged")) == (2, [])


@pytest.mark.parametrize(
    ("mode", "verdict", "confidence", "outcome"),
    [
        ("mark", "replaced", 0.9, "suspected"),
        ("retire", "replaced", 0.9, "replaced"),
        ("mark", "both_true", 0.9, "kept_both"),
        ("mark", "both_true", 0.5, "suspected"),
    ],
)
def test_an_llm_dismisses_a_mark_and_retires_only_by_the_tenants_choice(
    acme, alice, llm, mode, verdict, confidence, outcome
):
    acme.configure(enrichment={"enabled": False}, upkeep={"contradictions": mode})
    llm.chat(conflicts={"verdict": verdict, "confidence": confidence})
    alice.write(TWO_FACTS)
    settled(alice, FORTY_FIVE)

    assert [each["outcome"] for each in rulings(alice) if not each["ended_at"]] == [outcome]
    assert len(llm.bodies("chat/completions")) == 1


def test_an_llm_is_asked_neither_about_plain_cases_nor_to_overrule_trust(acme, alice, chief, llm):
    acme.configure(enrichment={"enabled": False})
    chief.write(THIRTY)
    chief.write(SIXTY)
    settled(alice, FORTY_FIVE)

    assert contents(alice.list(status="conflicted")) == [FORTY_FIVE, SIXTY]
    assert llm.requests == []


def test_an_author_cannot_close_a_conflict_by_clearing_the_only_flag(acme, chief, alice):
    old = chief.write(THIRTY)
    settled(alice, FORTY_FIVE, visibility="scope_org")
    ok(chief.set_status(old, "active"))
    settle()
    assert (statuses(alice, old), len(conflicts(acme))) == (["conflicted"], 1)

    ok(acme.set_status(old, "active"))
    settle()
    assert (statuses(alice, old), conflicts(acme)) == (["active"], [])


def test_a_decision_is_for_the_words_that_were_read(acme, pair, alice):
    ok(resolve(acme, *conflicts(acme), "later"))
    alice.edit(pair[1], content="The gateway timeout is now 9000 seconds.")
    settle()

    assert statuses(alice, *pair) == ["conflicted", "conflicted"]


@pytest.mark.parametrize("keep", ["later", "earlier"])
def test_a_rollback_opens_the_conflicts_that_an_agent_decided(acme, pair, keep):
    ruling = ok(resolve(acme.provision("admin", trust=3), *conflicts(acme), keep))

    assert roll_back(acme, "admin")["decisions"] == [ruling["id"]]
    assert (statuses(acme, *pair), len(conflicts(acme))) == (["conflicted", "conflicted"], 1)
