from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from oauth2_provider.models import AccessToken, RefreshToken

from tenants.models import ApiKey, Tenant
from tenants.people.models import Membership
from tests.api import contents, ok, refused
from tests.console.visitor import signed_in
from tests.doors.tools import use
from tests.lifecycle.erasure.steps import erase
from tests.lifecycle.recovery.steps import fleetlore, run_sql
from tests.oauth.steps import ISSUER, Assistant, answer_on, grants, holder, outcome
from tests.tenants.test_tenants import create

ENDED = "INVALID_API_KEY"


def error_of(reply, status=400):
    return ok(reply, status)["error"]


def at_once(step, times=3):
    def run(_):
        try:
            return step()
        finally:
            connection.close()

    with ThreadPoolExecutor(times) as threads:
        return list(threads.map(run, range(times)))


def test_a_grant_acts_as_its_agent_only_at_its_address(assistant, owner, acme, alice, carol):
    carol.write("Sales ship on Mondays.")
    tokens = assistant.connect(owner)

    use(holder(tokens), "remember_memory", url="/mcp/compact", content="We ship on Tuesdays.")
    found = use(holder(tokens), "recall_memory", url="/mcp/compact/", query="when do we ship?")

    assert [hit["raw_content"] for hit in found["memories"]] == ["We ship on Tuesdays."]
    assert contents(alice.list()) == ["We ship on Tuesdays."]
    assert outcome(tokens, "caura_list", url="/mcp") == ENDED
    refused(holder(tokens).get("/memories"), 401)
    assert outcome({"access_token": tokens["refresh_token"]}) == ENDED
    (key,) = grants(acme)
    assert (key["label"], key["granted_by"]) == ("Assistant", owner.person.email)
    assert {e["person"] for e in acme.audit(action="create") if e["resource_id"] == key["id"]} == {
        owner.person.email
    }
    assert key["id"] in {entry["key_id"] for entry in acme.audit(resource_type="memory")}
    refused(acme.post(f"/admin/agent-keys/{key['id']}/rotate", json={}), 409)


@pytest.mark.parametrize("resource", [None, "HTTP://TestServer.test:80/mcp/?fleet_id=ops"])
def test_a_grant_for_all_of_mcp_is_still_none_for_the_api(assistant, owner, resource):
    tokens = assistant.allowed(assistant.ask(owner, resource=resource, scope="offline_access"))

    assert outcome(tokens) == outcome(tokens, "caura_list", url="/mcp") == "works"
    assert tokens["scope"] == "read write"
    refused(holder(tokens).get("/memories"), 401)


def test_the_person_the_request_or_a_refresh_can_make_it_read_only(assistant, owner):
    modest, narrowing = Assistant(), Assistant()
    chosen = assistant.connect(owner, read_only=True)
    asked = modest.allowed(modest.ask(owner, scope="read"))
    narrowed = ok(narrowing.refresh(narrowing.connect(owner), scope="read"))

    for tokens in (chosen, asked, narrowed):
        assert (tokens["scope"], outcome(tokens)) == ("read", "works")
        assert outcome(tokens, "remember_memory", content="No.") == "READ_ONLY_CREDENTIAL"
    assert error_of(assistant.refresh(chosen, scope="read write")) == "invalid_scope"


def test_a_grant_for_an_end_user_sees_no_other_and_ends_with_their_erasure(
    assistant, owner, acme, alice
):
    for user in ("ann", "ben"):
        alice.write(f"The favourite tea of {user} is oolong.", user_id=user)
    tokens = assistant.connect(owner, user_id="ann")

    found = use(holder(tokens), "recall_memory", url="/mcp/compact", query="favourite tea")

    assert [hit["raw_content"] for hit in found["memories"]] == [
        "The favourite tea of ann is oolong."
    ]
    erase(acme, user_id="ann")
    assert outcome(tokens) == ENDED


def test_a_consent_that_is_sent_again_makes_one_grant(assistant, owner, acme, bob):
    page = assistant.ask(owner)

    answers = at_once(lambda: answer_on(page.press("Allow", agent_id="alice")))

    assert {(each["code"], each["state"]) for each in answers} == {(answers[0]["code"], "a b&c")}
    assert page.press("Allow", agent_id="bob").status == 409
    redeemed = at_once(lambda: assistant.redeem(answers[0]["code"]))
    assert sorted(reply.status_code for reply in redeemed) == [200, 400, 400]
    assert page.press("Allow", agent_id="alice").status == 409
    assert len(grants(acme)) == 1


def test_a_code_needs_its_client_verifier_redirect_and_resource(assistant, owner):
    code = answer_on(assistant.ask(owner).press("Allow", agent_id="alice"))["code"]

    for wrong, error in [
        ({"code_verifier": "é" * 43}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"client_id": Assistant().id}, "invalid_grant"),
        ({"client_id": "a\0b"}, "invalid_request"),
        ({"redirect_uri": "https://assistant.example/other"}, "invalid_request"),
        ({"resource": f"{ISSUER}/mcp"}, "invalid_target"),
    ]:
        assert error_of(assistant.redeem(code, **wrong)) == error, wrong
    assert error_of(assistant.redeem(code[:-1])) == "invalid_grant"
    for kind in ("password", "client_credentials", "urn:ietf:params:oauth:grant-type:device_code"):
        assert error_of(assistant.post("/oauth/token", grant_type=kind)) == "unsupported_grant_type"
    assert outcome(ok(assistant.redeem(code))) == "works"


def test_tokens_rotate_and_an_old_one_ends_the_grant(assistant, owner, acme):
    first = assistant.connect(owner)
    AccessToken.objects.update(expires=timezone.now())
    assert outcome(first) == ENDED
    assert error_of(Assistant().refresh(first)) == "invalid_grant"

    (second,) = [
        reply.json() for reply in at_once(lambda: assistant.refresh(first)) if reply.is_success
    ]
    third = ok(assistant.refresh(second))

    assert (outcome(second), outcome(third)) == (ENDED, "works")
    RefreshToken.objects.exclude(revoked=None).update(revoked=timezone.now() - timedelta(minutes=1))
    assert error_of(assistant.refresh(first)) == "invalid_grant"
    assert outcome(third) == ENDED
    assert acme.audit(action="revoke")[0]["detail"]["reason"] == "refresh_token_reused"


def test_no_secret_is_stored_and_a_client_that_has_one_must_send_it(assistant, owner, alice):
    client = Assistant(token_endpoint_auth_method="client_secret_post")
    code = answer_on(client.ask(owner).press("Allow", agent_id="alice"))["code"]
    tables = [f"oauth2_provider_{name}" for name in ("application", "grant", "accesstoken")]
    tables += ["oauth2_provider_refreshtoken", "tenants_apikey"]
    everything = " UNION ALL ".join(f"SELECT t::text FROM public.{table} t" for table in tables)
    stored = str(run_sql(everything))

    for secret in (None, "wrong"):
        assert error_of(client.redeem(code, client_secret=secret), 401) == "invalid_client"
    tokens = ok(client.redeem(code))

    stored += str(run_sql(everything))
    stored += alice.write(f"Use {tokens['access_token']} or {tokens['refresh_token']}")["content"]
    assert client.id in stored
    secrets = [
        code,
        client.registered["client_secret"],
        *map(tokens.get, ["access_token", "refresh_token"]),
    ]
    assert [secret for secret in secrets if secret[-30:] in stored] == []


@pytest.mark.parametrize(
    "how",
    ["api", "console", "access_token", "refresh_token", "agent", "demoted", "removed", "idle"],
)
def test_a_grant_ends_at_the_next_request(assistant, owner, acme, how):
    admin, other = signed_in("admin"), Assistant()
    tokens = assistant.connect(admin)
    acme.provision("dave")
    kept = other.connect(owner, agent_id="dave")
    key_id = grants(acme)[0]["id"]
    member = f"t/acme/people/{Membership.objects.get(person=admin.person).id}/"
    owner.submit(member, role="owner")
    ok(other.post("/oauth/revoke", token=tokens["access_token"]))
    assert outcome(tokens) == "works"

    match how:
        case "api":
            ok(acme.delete(f"/admin/agent-keys/{key_id}"), 204)
        case "console":
            page = owner.open("t/acme/agents/alice/")
            assert "Assistant Allowed by admin@acme.example" in page
            owner.open(f"t/acme/keys/{key_id}/revoke/").press("Revoke")
        case "access_token" | "refresh_token":
            ok(assistant.post("/oauth/revoke", token=tokens[how]))
        case "agent":
            assert acme.delete("/agents/alice").is_success
            acme.provision("alice")
        case "demoted":
            owner.submit(member, role="auditor")
        case "removed":
            owner.submit(member, role="none")
        case "idle":
            ApiKey.objects.filter(id=key_id).update(expires_at=timezone.now())

    assert (outcome(tokens), outcome(kept)) == (ENDED, "works")
    assert error_of(assistant.refresh(tokens)) == "invalid_grant"
    assert bool(grants(acme)[0]["revoked_at"]) == (how != "idle")


def test_a_grant_ends_with_its_operator(assistant, host):
    tokens = assistant.allowed(assistant.ask(host).follow("acme"))
    assert outcome(tokens) == "works"

    signed_in("operator", email="next@example.com").submit(f"operators/{host.person.id}/")

    assert outcome(tokens) == ENDED


def test_a_grant_follows_its_tenant_and_no_backup_revives_it(assistant, operator, tmp_path):
    initech, file = create(operator, "initech"), tmp_path / "backup.zip"
    initech.provision("alice")
    tokens = assistant.connect(signed_in("owner", "initech"))
    fleetlore("backup", file, "--tenant=initech")

    ok(operator.post("/admin/tenants/initech/suspend"))
    assert outcome(tokens) == "TENANT_SUSPENDED"
    ok(operator.post("/admin/tenants/initech/resume"))
    fleetlore("restore", file, "--tenant=initech", "--replace")
    assert outcome(tokens) == "works"
    Tenant.objects.get(slug="initech").delete()
    assert outcome(tokens) == ENDED
    fleetlore("restore", file, "--tenant=initech")
    assert (outcome(tokens), bool(grants(initech)[0]["revoked_at"])) == (ENDED, True)
