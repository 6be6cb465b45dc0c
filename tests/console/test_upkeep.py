from tests.api import ok
from tests.console.visitor import signed_in
from tests.knowledge.facts.steps import FORTY_FIVE, THIRTY, run, settle, settled, statuses


def test_a_reviewer_decides_a_conflict_and_undoes_the_decision(acme, alice):
    old, new = acme.provision("chief", trust=2).write(THIRTY), settled(alice, FORTY_FIVE)
    reviewer = signed_in("reviewer")
    queue = reviewer.open("t/acme/conflicts/")
    assert queue.texts(".sides a") == [THIRTY, FORTY_FIVE]
    assert queue.texts("button[name=keep]")[:2] == ["Keep the earlier", "Keep the later"]
    assert "less trust" in reviewer.open(f"t/acme/memories/{new['id']}/")

    emptied = queue.press("Keep the later")
    assert ("No conflict waits" in emptied, statuses(alice, old)) == (True, ["outdated"])
    assert acme.audit(resource_type="ruling")[0]["person"] == reviewer.person.email
    assert "no longer stands" in queue.press("Both are true")

    emptied.follow("Decided").follow("Undo").press("Undo the ruling")
    settle()
    assert statuses(alice, old, new) == ["conflicted", "conflicted"]


def test_a_mark_is_shown_with_both_dates_waits_for_nobody_and_can_be_decided(acme, alice):
    old = alice.write(THIRTY, ts_valid_start="2026-03-01")
    settled(alice, "The gateway timeout is 45 seconds.", ts_valid_start="2026-04-02")
    reviewer, label = signed_in("reviewer"), ["Of 2026-03-01, perhaps replaced on 2026-04-02"]

    assert "No conflict waits" in reviewer.open("t/acme/conflicts/")
    assert reviewer.open("t/acme/memories/").texts(".mark") == label
    page = reviewer.open(f"t/acme/memories/{old['id']}/")
    assert page.texts(".mark") == label
    assert "No memory is marked" in page.follow("Decide").press("Both are true")
    assert alice.read(old)["perhaps_replaced_by"] is None


def test_a_clean_up_is_previewed_run_and_undone(owner, alice, bob):
    kept, copy = alice.write(THIRTY), bob.write(THIRTY)

    def finished(page):
        settle()
        return page.follow("Refresh")

    preview = finished(owner.open("t/acme/clean-ups/").press("Start"))
    assert ("bob" in preview, statuses(alice, copy)) == (True, ["active"])
    done = finished(preview.press("Run it for real"))
    assert statuses(alice, kept, copy) == ["active", "archived"]
    done.follow("Undo this run").press("Undo")
    assert statuses(alice, copy) == ["active"]


def test_upkeep_is_set_and_a_memory_pinned_in_the_console(owner, acme, alice):
    chosen = {"upkeep__contradictions": "flag", "upkeep__nightly": ["crystallize", "dream"]}
    owner.open("t/acme/policies/upkeep/").press("Save", **chosen)
    memory = alice.write(THIRTY)
    owner.open(f"t/acme/memories/{memory['id']}/edit/").press("Save", pinned=True)

    upkeep = ok(acme.get("/settings"))["upkeep"]
    assert [upkeep["contradictions"], upkeep["nightly"]] == list(chosen.values())
    assert alice.read(memory)["pinned"]


def test_a_narrower_dry_run_does_not_offer_a_run_over_the_whole_tenant(owner, acme, alice, bob):
    for api in (alice, bob):
        api.write(THIRTY)
    preview = run(acme, "crystallize", dry_run=True, fleet_id="ops")

    page = owner.open(f"t/acme/clean-ups/{preview['id']}/")

    assert ("bob" in page, "in the fleet ops" in page) == (True, True)
    assert "Run it for real" not in page
