import re
from datetime import UTC, datetime, timedelta

import httpx

from tests.api import Api, ok, refused
from tests.serving.server import eventually
from tests.settings import OPERATOR_KEY


def test_a_revoked_key_fails_at_once_in_every_process(tenant):
    agent = tenant.provision("alice")

    def statuses():
        # A new connection each time, so that both processes take some.
        return {Api(agent.key, tenant.url).get("/memories").status_code for _ in range(20)}

    assert statuses() == {200}
    ok(tenant.delete(f"/admin/agent-keys/{agent.key_id}"), 204)
    assert statuses() == {401}


def test_the_worker_sweeps_up_jobs_that_no_message_announced(tenant):
    soon = datetime.now(UTC) + timedelta(seconds=1)

    memory = tenant.write("Short-lived", agent_id="a", expires_at=soon.isoformat())

    (entry,) = eventually(lambda: tenant.audit(action="expire"))
    assert entry["resource_id"] == memory["id"]


def test_an_oversized_body_is_refused(tenant):
    reply = tenant.post("/memories", json={"agent_id": "a", "content": "x" * 5_000_000})

    refused(reply, 413, "PAYLOAD_TOO_LARGE")


def test_a_body_may_come_in_chunks(tenant):
    parts = iter([b'{"agent_id": "a", ', '"content": "Café"}'.encode()])

    assert ok(tenant.post("/memories", content=parts), 201)["content"] == "Café"


def test_names_and_keys_need_not_be_ascii(tenant):
    tenant.provision("计划员 100%")

    assert ok(tenant.get("/agents/计划员 100%25"))["agent_id"] == "计划员 100%"
    refused(tenant.get("/memories", headers={"X-API-Key": b"\xff\xfe"}), 401)


def test_the_docs_page_is_served_with_its_own_assets(server):
    page = httpx.get(f"{server.url}/api/v1/docs")

    assets = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert assets
    for asset in assets:
        assert asset.startswith("/static/")
        assert httpx.get(server.url + asset).status_code == 200


def test_a_name_in_a_header_is_utf_8(tenant):
    tenant.provision("zoë", trust=0)

    refused(tenant.get("/memories", headers={"X-Agent-ID": "zoë".encode()}), 403)
    refused(tenant.get("/memories", headers={"X-Agent-ID": "zoë".encode("latin-1")}), 422)


def test_a_malformed_content_type_is_refused(tenant):
    for parameter in ("charset=base64", "a*=bogus''%41"):
        headers = {"Content-Type": f"application/json; {parameter}"}

        refused(tenant.get("/memories?limit=1", headers=headers), 400)


def test_a_rate_limit_holds_across_processes(server, tenant):
    operator = Api(OPERATOR_KEY, server.url)
    ok(operator.put("/admin/plans/slow", json={"reads_per_minute": 5}))
    ok(operator.put(f"/admin/tenants/{tenant.tenant_id}/plan", json={"plan": "slow"}))

    statuses = [Api(tenant.key, server.url).get("/memories").status_code for _ in range(20)]

    assert statuses == [200] * 5 + [429] * 15


def test_the_audit_log_streams_and_verifies_after_two_processes_wrote_it(tenant):
    for n in range(10):
        Api(tenant.key, tenant.url).write(f"Note {n}", agent_id="a")

    lines = tenant.get("/audit-log/export").text.splitlines()

    verdict = ok(tenant.get("/audit-log/verify"))
    assert verdict["valid"]
    # Upkeep may add an entry between the two requests.
    assert verdict["checkpoint_seq"] >= len(lines) > 10


def test_a_documents_name_may_be_in_any_script(tenant):
    body = {"collection": "notes", "doc_id": "größe/日本", "data": {}}

    written = ok(tenant.post("/documents", json=body))

    assert ok(tenant.get("/documents/größe/日本", params={"collection": "notes"})) == written
