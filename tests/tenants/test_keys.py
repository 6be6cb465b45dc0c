import time
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import RequestFactory
from django.utils import timezone

from core import prepared
from fleetlore.mcp.calling import call_tool
from fleetlore.mcp.challenging import ADMITTED, challenge_if_unknown
from fleetlore.mcp.surfaces import FULL
from tenants import keys
from tenants.models import ApiKey, Tenant
from tests.api import Api, ok, refused
from tests.conftest import everything_stored


def test_a_key_is_shown_once_and_stored_hashed(acme):
    issued = ok(
        acme.post("/admin/agent-keys/provision", json={"agent_id": "a", "label": "ci"}), 201
    )

    assert issued["raw_key"].startswith(issued["key_prefix"])
    assert (issued["agent_row_created"], issued["trust_level"]) == (True, 1)
    listed = acme.get("/admin/agent-keys", params={"agent_id": "a"})
    assert [key["label"] for key in ok(listed)] == ["ci"]
    assert issued["raw_key"][-20:] not in listed.text + everything_stored()


def test_a_second_key_leaves_the_agents_rights_alone(acme, alice):
    second = acme.provision("alice", fleet="sales", trust=3)

    me = ok(second.get("/whoami"))
    assert (me["fleet_id"], me["trust_level"]) == ("ops", 1)


def test_a_key_works_as_a_bearer_token(alice):
    reply = Api().get("/whoami", headers={"Authorization": f"bearer {alice.key}"})

    assert ok(reply)["agent_id"] == "alice"


def test_rotation_replaces_a_key(acme, alice):
    successor = Api(ok(acme.post(f"/admin/agent-keys/{alice.key_id}/rotate"), 201)["raw_key"])

    refused(alice.get("/memories"), 401)
    assert ok(successor.get("/whoami"))["agent_id"] == "alice"
    refused(acme.post(f"/admin/agent-keys/{alice.key_id}/rotate"), 409)


def test_rotation_can_leave_the_old_key_a_grace_period(acme, alice):
    ok(acme.post(f"/admin/agent-keys/{alice.key_id}/rotate", json={"grace_seconds": 600}), 201)

    ok(alice.get("/memories"))
    left = ApiKey.objects.get(id=alice.key_id).expires_at - timezone.now()
    assert timedelta(0) < left <= timedelta(seconds=600)


def test_an_expired_key_is_refused(acme):
    temp = acme.provision("temp", expires_at=(timezone.now() + timedelta(hours=1)).isoformat())
    ok(temp.get("/memories"))

    ApiKey.objects.filter(id=temp.key_id).update(expires_at=timezone.now())

    refused(temp.get("/memories"), 401, "INVALID_API_KEY")


def test_a_key_that_is_expired_already_is_refused_and_registers_nobody(acme):
    body = {"agent_id": "late", "expires_at": "2020-01-01"}

    error = refused(acme.post("/admin/agent-keys/provision", json=body), 422)

    assert "expires_at" in error["message"]
    assert ok(acme.get("/agents")) == []


def test_the_operator_replaces_a_lost_tenant_key(operator):
    issued = ok(operator.post("/admin/tenant-keys", json={"tenant_id": "acme"}), 201)

    assert ok(Api(issued["raw_key"]).get("/whoami"))["tenant_id"] == "acme"


def test_a_generated_operator_key_gives_way_to_the_setting(tenants, settings, capsys):
    settings.ADMIN_API_KEY = ""
    call_command("replace_operator_key")
    call_command("replace_operator_key")
    first, second = (Api(key) for key in capsys.readouterr().out.split())

    refused(first.get("/admin/tenants"), 401)
    ok(second.get("/admin/tenants"))
    settings.ADMIN_API_KEY = "chosen"
    refused(second.get("/admin/tenants"), 401)


@pytest.mark.parametrize("key", ["fl_agent_", "' OR 1=1 --", "x" * 1000])
def test_a_made_up_key_is_refused(tenants, key):
    refused(Api(key).get("/memories"), 401, "INVALID_API_KEY")


def test_a_known_key_costs_one_round_trip_and_still_meets_every_change(acme, alice, monkeypatch):
    ok(alice.get("/whoami"))
    ok(acme.patch("/agents/alice/trust", json={"trust_level": 0}))
    sent, rows = [], prepared._Session.rows
    monkeypatch.setattr(prepared._Session, "rows", lambda *given: sent.append(1) or rows(*given))

    assert ok(alice.get("/whoami"))["trust_level"] == 0
    assert len(sent) == 1


@pytest.mark.parametrize("schema", ["gone", "globex's"])
def test_a_wrong_guess_at_a_keys_schema_lends_no_rights(alice, globex, schema):
    globex.provision("alice", trust=3)
    other = Tenant.objects.get(slug="globex").schema_name
    keys._last_seen_in[keys.digest_of(alice.key)] = "gone" if schema == "gone" else other

    assert ok(alice.get("/whoami"))["trust_level"] == 1


@pytest.mark.parametrize(("age", "is_error"), [(0, False), (1, True)])
def test_a_tool_call_relies_on_its_challenge_only_at_once(acme, alice, age, is_error):
    environ = RequestFactory().post("/mcp", headers=dict(alice.headers)).environ
    environ["CONTENT_LENGTH"] = "0"
    admitted = challenge_if_unknown(environ)
    ok(acme.delete(f"/admin/agent-keys/{alice.key_id}"), 204)

    environ[ADMITTED] = admitted._replace(at=time.monotonic() - age)
    assert call_tool(FULL, "caura_list", {}, environ).is_error is is_error
