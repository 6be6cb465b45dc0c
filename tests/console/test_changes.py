from tests.api import contents, ok
from tests.knowledge.facts.steps import statuses
from tests.knowledge.insights.steps import age
from tests.memory.changes.steps import changes
from tests.skills.steps import act, approved, installable


def test_what_was_saved_has_an_undo_beside_it_and_a_row_among_the_changes(owner, alice):
    memory = alice.write("Before")
    saved = owner.open(f"t/acme/memories/{memory['id']}/edit/").press("Save", content="After")

    preview = saved.follow("Undo")
    assert ("Content After → Before" in preview, contents(alice.list())) == (True, ["After"])
    assert "Undone." in preview.press("Undo")

    assert preview.press("Undo").status == 200
    assert contents(alice.list()) == ["Before"]
    assert owner.open("t/acme/changes/").texts("td.main a") == ["Undo: Before", "Edit: Before"]


def test_confirming_a_selection_leaves_an_outdated_fact_outdated(owner, acme, alice):
    old = alice.write("Returns are accepted for 30 days")
    new = alice.write("Returns are accepted for 60 days", supersedes_id=old["id"])

    preview = owner.open("t/acme/memories/change/", to="confirmed", id=[old["id"], new["id"]])
    assert "1: It is outdated, and stays so." in preview
    preview.press("Confirm 1 memory")

    assert statuses(alice, old, new) == ["outdated", "confirmed"]
    assert changes(acme)[0]["kind"] == "bulk"


def test_a_rollback_does_only_what_was_previewed_and_only_once(owner, acme, alice):
    alice.write_all([f"Note {n}" for n in range(49)])
    preview = owner.open("t/acme/agents/alice/rollback/")
    assert len(preview.texts("td.main a")) == 49

    other = preview.press("Roll back", since="2099-01-01T00:00", restrict=False)
    assert ("nothing to take back" in other, changes(acme)) == (True, [])
    assert "Nothing was done yet" in other
    preview.press("Roll back")
    assert preview.press("Roll back").status == 200
    assert [change["things"] for change in changes(acme)] == [{"agent": 1, "memory": 49}]

    ok(acme.delete("/agents/alice"), 204)
    assert "has been deleted" in owner.open("t/acme/agents/alice/")
    owner.open("t/acme/changes/").follow("Undo").press("Undo")
    assert len(acme.list()) == 49


def test_a_retention_rule_that_would_delete_is_counted_and_confirmed(owner, alice):
    age(*(alice.write(f"Old {n}", memory_type="fact") for n in range(3)), days=4)

    preview = owner.open("t/acme/policies/retention/").press(
        "Save", retention__days_by_type__fact=3
    )
    assert len(alice.list()) == 3
    saved = preview.press("Save, and delete 3 memories")
    assert alice.list() == []
    saved.follow("Undo").press("Undo")

    assert len(alice.list()) == 3


def test_a_reviewer_compares_versions_and_restores_one(reviewer, acme, alice):
    approved(acme, alice, content="First")
    reviewer.open("t/acme/skills/card/rotate-certs").follow("Edit").press("Save", content="Second")
    ok(act(acme, "reject", reason="A slip"))
    card = reviewer.open("t/acme/skills/", show="rejected").follow("Rotate certificates")
    assert "from reviewer@acme.example" in card
    assert "-First" in card.press("Compare", against=1)

    card.press("Return to review").press("Yes, approve")

    assert installable(alice, include_content=True)["rotate-certs"]["content"] == "Second"
