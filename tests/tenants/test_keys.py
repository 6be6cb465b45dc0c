from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from tenants.models import ApiKey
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
