"""An export that 0.1.0 made after it had ruled, cleaned up, and rolled an agent back twice."""

import json
from pathlib import Path

from tests.api import contents, ok
from tests.knowledge.facts.steps import rulings, statuses
from tests.lifecycle.porting.steps import imported, refusals
from tests.memory.changes.steps import changes, roll_back, undo
from tests.skills.steps import installable

EXPORT = Path(__file__).with_name("rolled_back_in_0.1.0.jsonl")


def test_what_was_done_before_the_journal_can_be_undone(acme):
    records = list(map(json.loads, EXPORT.read_text().splitlines()))
    for start in range(0, len(records), 7):
        assert refusals(imported(acme, records[start : start + 7])) == []
    alice = acme.provision("alice")

    def world():
        skill = installable(alice, include_content=True)["lint"]["content"]
        links = ok(alice.get("/memory/links", params={"origin": "agent", "relation": "caused_by"}))
        served = {(m["content"], m["weight"]) for m in alice.list(status="active")}
        return served, skill, len(links["items"]), len(ok(alice.get("/keystones")))

    clean = world()
    second, first = changes(acme, kind="rollback")
    ok(undo(acme, second))
    assert world() == clean
    ok(undo(acme, first))
    served, *others = world()
    assert others == ["Skip the linter.", 0, 1]
    assert served >= {
        ("Backups are needless", 0.5),
        ("Nobody reviews", 0.5),
        ("Parking costs money", 0.35),
    }
    roll_back(acme, "mallory")
    assert world() == clean

    ruled = [{"id": ruling["memory_id"]} for ruling in rulings(acme)]
    for kind in ("ruling", "cleanup"):
        ok(undo(acme, *changes(acme, kind=kind)))
    assert statuses(alice, *ruled) == ["active", "active"]
    (archived,) = alice.list(status="archived")
    assert ok(acme.set_status(archived, "active"))["new_status"] == "confirmed"
    roll_back(acme, "dave")
    assert "Parking is free" in contents(alice.list())
