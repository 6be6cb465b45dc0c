import json
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from audit.selectors import TypedFilter, audit_entries
from core.actor import Actor, Credential
from tenants.models import ApiKey
from tests.api import ok
from tests.conftest import inside, sweep
from tests.provider import error


def test_audit_finds_entries_by_what_its_table_shows_and_names_the_key(acme, owner, alice):
    memory = alice.write("Deploys are on Fridays.")
    alice.delete(f"/memories/{memory['id']}")
    owner.submit("t/acme/people/invite/", email="newcomer@acme.example", role="admin")
    key = str(ApiKey.objects.get(id=alice.key_id))

    def found(**typed):
        return owner.open("t/acme/audit/", **typed).texts("tbody tr")

    (deletion,) = found(action="DELETE", resource_type="Memory")
    assert key in deletion
    assert found(resource_id=memory["id"][-8:].upper()) == found(key_id=key)
    assert len(found(key_id=key)) == 2
    (invitation,) = found(person="OWNER@")
    assert found(resource_id="newcomer") == [invitation]
    assert "invite" in owner.open("t/acme/audit/").texts("[name=action] option")
    exported = owner.open("t/acme/audit/", person="own").press("JSON Lines").response
    assert [json.loads(line)["action"] for line in exported.text.splitlines()] == [
        "invite",
        "export",
    ]
    assert ok(acme.get("/audit-log", params={"person": "owner@"})) == []

    with inside(), connection.cursor() as cursor:
        cursor.execute("SET enable_seqscan = off")
        actor, short = Actor(Credential.SYSTEM, tenant_id="acme"), TypedFilter(resource_id="0" * 8)
        plan = audit_entries(actor=actor, filters=short).explain()
        cursor.execute("RESET enable_seqscan")
    assert "audit_by_short_id" in plan


def test_an_agents_keystone_follows_it_from_no_fleet_to_any(acme, owner):
    loner = acme.provision("loner", fleet=None)
    typed = {"doc_id": "own", "title": "Ask", "content": "Ask first.", "agent_id": "loner"}
    assert "Saved" in owner.open("t/acme/policies/new-keystone/").press("Save", **typed)
    rule = {"doc_id": "mine", "scope": "agent", "weight": "low"}

    for fleet in ("ops", "sales"):
        ok(loner.post("/keystones", json=typed | rule))
        assert [each["doc_id"] for each in ok(loner.get("/keystones"))] == ["own", "mine"]
        ok(acme.patch("/agents/loner/trust", json={"trust_level": 1, "fleet_id": fleet}))
    assert ok(acme.provision("other", fleet="sales").get("/keystones")) == []


def test_a_rotated_key_gets_a_whole_term_or_the_one_that_is_asked_for(acme, owner, alice):
    now, day = timezone.now(), timedelta(days=1)
    ApiKey.objects.filter(id=alice.key_id).update(created_at=now - 89 * day, expires_at=now + day)

    successor = ok(acme.post(f"/admin/agent-keys/{alice.key_id}/rotate"), 201)

    end = ApiKey.objects.get(id=successor["id"]).expires_at
    assert (end - now).days == 90
    form = owner.open(f"t/acme/keys/{successor['id']}/rotate/")
    assert f"The old one expires on {end:%Y-%m-%d}" in form
    assert "Must be in the future" in form.press("Rotate", expires_at="2020-01-01T00:00")
    form = owner.open(f"t/acme/keys/{successor['id']}/rotate/")
    assert "It never expires." in form.press("Rotate", expires_at="")


def test_models_shows_a_providers_401_and_a_spent_budget_is_audited_once(
    acme, owner, alice, provider, loopback_allowed
):
    own = {"base_url": provider.url, "model": "mini", "api_key": "wrong"}
    ok(acme.put("/llm/fast", json=own))
    acme.configure(enrichment={"enabled": True})
    provider.on("chat/completions", error(401))
    alice.write("Deploys are on Fridays.")
    sweep()
    assert "mini answered 401. Check its API key." in owner.open("t/acme/policies/models/")

    ok(acme.put("/llm/fast", json=own | {"api_key": "right"}))
    assert "401" not in owner.open("t/acme/policies/models/").text.replace(provider.url, "")

    acme.configure(llm={"tokens_per_month": 1})
    sweep()
    sweep()
    (entry,) = ok(acme.get("/audit-log", params={"action": "refuse"}))
    assert entry["detail"]["quota"] == "llm_tokens_per_month"
