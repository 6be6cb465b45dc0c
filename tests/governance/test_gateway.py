import pytest

from tests.api import Api, at, contents, ok, refused


@pytest.fixture
def gateway(settings, tenants):
    settings.GATEWAY_SHARED_SECRET = "shared"

    def gateway(**headers):
        api = Api()
        named = {f"X-{name.replace('_', '-')}": value for name, value in headers.items()}
        api.headers.update({"X-Gateway-Secret": "shared", "X-Tenant-ID": "acme"} | named)
        return api

    return gateway


@pytest.mark.parametrize("configured", ["", "shared"])
@pytest.mark.parametrize("sent", [None, "", "guess"])
def test_identity_headers_mean_nothing_without_the_secret(settings, alice, configured, sent):
    settings.GATEWAY_SHARED_SECRET = configured
    headers = {"X-Tenant-ID": "acme", "X-Agent-ID": "alice", "X-Org-Role": "admin"}
    headers |= {} if sent is None else {"X-Gateway-Secret": sent}

    refused(Api().get("/memories", headers=headers), 401)


def test_a_key_gains_nothing_by_the_headers(alice, gateway):
    refused(alice.get("/audit-log", headers={"X-Org-Role": "admin"}), 403)


def test_the_gateway_names_an_agent_which_is_held_to_its_rights(gateway, alice, carol, outsider):
    alice.write("For ops")
    carol.write("For sales")
    outsider.write("For globex")
    api = gateway(Agent_ID="alice", Readable_Tenant_IDs="acme,globex")

    assert contents(api.search("for")) == ["For ops"]
    assert ok(api.get("/whoami"))["auth_source"] == "gateway-header"
    refused(api.post("/memories", json={"content": "x", "agent_id": "carol"}), 403)
    refused(api.get("/memories", params={"tenant_id": "globex"}), 403)


def test_only_the_admin_role_administers(gateway):
    refused(gateway().get("/audit-log"), 403, "ADMIN_REQUIRED")
    ok(gateway(Org_Role="admin").get("/audit-log"))


def test_an_incomplete_identity_is_refused(gateway):
    refused(gateway(Tenant_ID="nobody").get("/memories"), 401, "MISSING_TENANT_CONTEXT")
    refused(gateway(Caura_Credential_Kind="agent_key").get("/memories"), 401)


def test_capabilities_and_a_full_plan(gateway, alice):
    memory, body = alice.write("Stored"), {"content": "New"}
    reader = gateway(Agent_ID="alice", Capabilities="read")
    frozen = gateway(Agent_ID="alice", Org_Read_Only="true")

    refused(reader.delete(at(memory)), 403, "READ_ONLY_CREDENTIAL")
    refused(frozen.post("/memories", json=body), 403, "PLAN_LIMIT_READ_ONLY")
    refused(frozen.patch(at(memory), json=body), 403, "PLAN_LIMIT_READ_ONLY")
    assert reader.search("stored")
    ok(frozen.set_status(memory, "archived"))
    ok(frozen.delete(at(memory)), 204)


def test_a_member_reads_what_is_shared_and_changes_nothing(gateway, alice):
    shared, private = alice.write("Shared"), alice.write("Private", visibility="scope_agent")
    member = gateway(Org_Role="member")

    assert contents(member.list()) == ["Shared"]
    refused(member.get(at(private)), 404)
    refused(member.patch(at(shared), json={"content": "x"}), 403, "ADMIN_REQUIRED")
    refused(member.delete(at(shared)), 403, "ADMIN_REQUIRED")
    refused(member.get(at(private), params={"agent_id": "alice"}), 403, "ADMIN_REQUIRED")


def test_no_caller_chooses_its_own_fleet(gateway, acme, carol):
    carol.write("For sales")
    search, write = (
        {"query": "sales", "fleet_ids": ["sales"]},
        {"content": "x", "fleet_id": "sales"},
    )
    reader = Api(ok(acme.post("/admin/tenant-keys", json={"read_only": True}), 201)["raw_key"])
    reader.headers["X-Agent-ID"] = "ghost"
    ghost = gateway(Agent_ID="ghost")

    for caller in (reader, gateway(Agent_ID="ghost", Capabilities="read"), ghost):
        refused(caller.post("/search", json=search), 403, "FLEET_SCOPE_FORBIDDEN")
        assert caller.search("sales") == []
    refused(ghost.post("/memories", json=write), 403, "FLEET_SCOPE_FORBIDDEN")

    gateway().write(**write, agent_id="ghost")
    assert ok(acme.get("/agents/ghost"))["fleet_id"] == "sales"
