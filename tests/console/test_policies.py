import csv
import io

import pytest
from django.db import connection

from tenants.models import ApiKey
from tests.api import ok
from tests.conftest import everything_stored, inside, sweep

POLICIES = "t/acme/policies/"


def test_the_preview_tries_a_policy_and_keeps_nothing(owner, alice):
    page = owner.open(POLICIES)
    form = page.main.select_one("[data-preview]")
    form["action"] = form["data-preview"]
    before = everything_stored()
    tried = page.press("Save", patterns=r"ticket mask TKT-\d+", sample="See TKT-12 and a@b.example")
    assert tried.texts("pre") == ["See «TICKET» and «EMAIL»"]
    assert everything_stored() == before
    assert page.press("Save", patterns="ticket mask (").texts(".errors")
    assert "needs an action" in page.press("Save", patterns="ticket")


def test_a_saved_policy_masks_new_writes_and_on_request_old_ones(owner, alice):
    old = alice.write("See TKT-1.")
    owner.open(POLICIES).press("Save", patterns=r"ticket mask TKT-\d+", email="off")
    assert alice.write("TKT-2, a@b.example")["content"] == "«TICKET», a@b.example"
    owner.open(POLICIES).follow("Apply it").press("Start", dry_run=False)
    sweep()
    assert alice.read(old)["content"] == "See «TICKET»."


@pytest.mark.parametrize("tab", ["suspect", "retention", "skills", "models"])
def test_saving_a_form_untouched_changes_nothing(owner, acme, tab):
    before = ok(acme.get("/settings"))
    assert "Saved" in owner.open(f"{POLICIES}{tab}/").press("Save")
    assert ok(acme.get("/settings")) == before


def test_retention_is_set_and_cleared(owner, acme):
    for typed, stored in [(30, {"fact": 30}), ("", {})]:
        owner.open(f"{POLICIES}retention/").press("Save", retention__days_by_type__fact=typed)
        assert ok(acme.get("/settings"))["retention"]["days_by_type"] == stored
    assert acme.audit()[0]["person"] == owner.person.email


def test_a_keystone_reaches_agents_until_it_is_deleted(owner, alice):
    form = owner.open(f"{POLICIES}new-keystone/")
    form.press("Save", doc_id="fridays", title="Fridays", content="No deploys.", fleet_id="ops")
    assert "No deploys." in alice.get("/keystones").text
    owner.open(f"{POLICIES}keystones/").follow("Delete").press("Delete")
    assert "No deploys." not in alice.get("/keystones").text


def test_a_providers_key_is_never_shown_again(owner, provider, loopback_allowed):
    form = owner.open(f"{POLICIES}models/fast/")
    page = form.press("Save", base_url=provider.url, model="tiny", api_key="sk-marker")
    assert "tiny" in page
    assert "sk-marker" not in page.response.text + owner.open(form.response.url).response.text


def test_the_audit_log_is_filtered_and_exported(auditor, acme, alice, bob):
    alice.write("One.")
    bob.write("Two.")
    page = auditor.open("t/acme/audit/").press("Filter", agent_id="bob", action="create")
    assert page.texts("td.who") == [f"bob {ApiKey.objects.get(id=bob.key_id)}"]
    rows = list(csv.DictReader(io.StringIO(page.press("CSV").response.text)))
    assert [row["agent_id"] for row in rows] == ["bob"]
    assert acme.audit(action="export")[0]["person"] == auditor.person.email


def test_a_changed_name_breaks_the_chain(owner):
    owner.open("t/acme/connect/").press("Issue", agent_id="bot")
    assert "all of them match" in owner.open("t/acme/audit/verify/")
    with inside(), connection.cursor() as cursor:
        cursor.execute(
            "SET LOCAL session_replication_role = replica; UPDATE audit_entry SET person = 'x@y.z'"
        )
    verdict = owner.open("t/acme/audit/verify/")
    assert "broken at entry 1 " in verdict
    assert verdict.follow("Open the log there").texts("td small") == ["No. 1"]


def test_a_form_left_open_does_not_undo_what_was_set_meanwhile(owner, acme):
    redaction, safety = owner.open(POLICIES), owner.open(f"{POLICIES}suspect/")
    pii = {"actions": {"email": "refuse"}, "patterns": [{"name": "ticket", "regex": "TKT"}]}
    acme.configure(governance={"pii": pii, "poisoning": {"action": "refuse"}})
    redaction.press("Save", phone="off")
    safety.press("Save", agents__require_agent_approval=True)
    stored = ok(acme.get("/settings"))
    pii = stored["governance"]["pii"]
    assert (pii["actions"]["email"], pii["actions"]["phone"]) == ("refuse", "off")
    assert [pattern["name"] for pattern in pii["patterns"]] == ["ticket"]
    assert stored["governance"]["poisoning"]["action"] == "refuse"
    assert stored["agents"]["require_agent_approval"]
