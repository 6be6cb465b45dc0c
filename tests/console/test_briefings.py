from datetime import UTC, datetime

from console import charts
from core.batching import flush_all
from memory import activity
from tenants.models import Tenant
from tests.api import ok
from tests.briefings.steps import teach, vouch
from tests.conftest import sweep

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def test_each_figure_of_the_week_leads_to_its_rows(owner, reviewer, alice):
    old = alice.write("Backups run at night.", memory_type="fact")
    alice.write("Backups run hourly.", memory_type="fact", supersedes_id=old["id"])
    alice.write("We release on Tuesdays.", memory_type="decision")
    alice.write_all([{"content": f"Shelf {n} is full.", "memory_type": "fact"} for n in range(51)])
    alice.write("Ann is allergic to nuts.", memory_type="fact", user_id="ann")

    for page in (owner.open("t/acme/"), reviewer.open("t/acme/")):
        assert page.texts("#lately .figures strong") == ["52", "1", "1", "0", "0"]
        assert "Backups run hourly. It replaces: Backups run at night." in page
        assert "We release on Tuesdays." in page
        assert "Ann" not in page
    facts = page.follow("52 New facts")
    assert [len(each.texts("#facts li")) for each in (facts, facts.follow("Next"))] == [50, 2]
    assert "Backups" not in facts.follow("The whole digest").follow("The week before")
    assert "No fleet is named" in owner.open("t/acme/digest/", fleet_id="opz")


def test_a_busy_tenants_charts_cover_a_shorter_span(owner, alice, monkeypatch):
    teach(alice)
    monkeypatch.setattr(charts, "current_tenant", lambda: Tenant(created_at=LONG_AGO))
    assert owner.open("t/acme/usage/").texts("[aria-current=true]") == ["Day"]
    monkeypatch.setattr(activity, "MOST_SUMMED", 3)
    assert owner.open("t/acme/usage/").texts("[aria-current=true]") == ["5 minutes"]


def test_usage_is_shown_by_fleet_and_agent(owner, operator, acme, alice, bob, carol):
    ok(operator.put("/admin/plans/small", json={"writes_per_month": 10}))
    ok(operator.put("/admin/tenants/acme/plan", json={"plan": "small"}))
    teach(alice, 3)
    bob.write("Lunch is at noon.")
    carol.search("lunch")
    acme.search("lunch")
    flush_all()
    page = owner.open("t/acme/usage/")
    assert "Writes this month 4 of 10" in page
    assert page.texts("#fleets tbody tr") == [
        "ops 4 40% of the limit 0",
        "sales 0 1",
        "No agent's People, and tenant keys 0 1",
    ]
    assert page.follow("ops").texts("#agents td.main") == ["alice", "bob"]


def test_a_proposal_is_decided_on_the_agents_page(owner, auditor, acme, alice):
    vouch([acme.provision(f"other-{n}") for n in range(3)], teach(alice))
    sweep()
    page = owner.open("t/acme/").follow("Proposed changes of trust").follow("Trust 2 is proposed")
    assert "3 other agents succeeded with 6 of its memories" in page
    assert len(page.follow("Used with success").texts("tbody tr")) == 6
    assert auditor.open(page.response.url).texts(".proposal :is(p, button)") == page.texts(
        ".proposal p"
    )

    stale = owner.open(page.response.url)
    assert "alice now has trust 2" in page.press("Accept")
    assert "is not proposed for this agent now" in stale.press("Decline")
    assert "Proposed changes of trust" not in owner.open("t/acme/")

    for choice, stored in (("2", 2), ("", None)):
        owner.open("t/acme/policies/trust/").press("Save", agents__auto_trust_up_to=choice)
        assert ok(acme.get("/settings"))["agents"]["auto_trust_up_to"] == stored
