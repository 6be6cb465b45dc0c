"""One deployment: no superuser, Supabase's layout, and PgBouncer with one connection to share."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from bench.deployment import FROM_THE_PROXY, deployed, is_ready
from tests.api import Api, contents, ok
from tests.provider import Answer, Provider
from tests.serving.server import eventually

TOKEN = "a-token-for-the-metrics-0123456789"
MARKER = "zircon-77"
# Supabase's REST API acts as `anon` for any caller, and the project has tables of its own.
OPEN_BY_DEFAULT = """
    CREATE ROLE anon;
    SET ROLE fleetlore_app;
    ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon;
    ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON SEQUENCES TO anon;
    CREATE TABLE theirs ()
"""
OPEN_TO_ANON = """
    SELECT relname FROM pg_class
    WHERE relnamespace::regnamespace::text ~ '^(public|tenant_)' AND CASE relkind
        WHEN 'r' THEN has_table_privilege('anon', oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')
        WHEN 'S' THEN has_sequence_privilege('anon', oid, 'SELECT, UPDATE, USAGE')
    END
"""


@pytest.fixture(scope="module")
def site():
    with (
        closing(Provider()) as provider,
        deployed(
            ENTAILMENT_MODEL="off",
            FLEETLORE_METRICS_TOKEN=TOKEN,
            FLEETLORE_ALLOWED_PRIVATE_NETWORKS="127.0.0.1",
            OTEL_EXPORTER_OTLP_ENDPOINT=provider.origin,
            OTEL_BSP_SCHEDULE_DELAY="100",
        ) as deployment,
    ):
        provider.on("traces", Answer(b""))
        deployment.psql("-c", OPEN_BY_DEFAULT)
        direct = deployment.environment["DATABASE_URL"]
        deployment.start_pooler(size=1)
        too_early = deployment.run("web")
        migrated = deployment.run("migrate")
        assert migrated.returncode == 0, migrated.stderr
        web, port = deployment.start_web()
        others = [deployment.start("worker", "--concurrency=1"), deployment.start("beat")]
        web.wait_until(lambda: is_ready(port))
        url = f"http://127.0.0.1:{port}"

        def client(key):
            api = Api(key, url)
            api.headers.update(FROM_THE_PROXY)
            return api

        def agent_of(tenant_id):
            operator = client(deployment.operator_key)
            key = ok(operator.post("/admin/tenants", json={"tenant_id": tenant_id}), 201)["raw_key"]
            return client(client(key).provision("alice").key)

        yield SimpleNamespace(**locals())


def logged(site):
    logs = [child.log.read_text() for child in (site.web, *site.others)]
    return [json.loads(line) for log in logs for line in log.splitlines()]


def test_a_process_refuses_a_folder_that_has_not_been_prepared(site):
    assert site.too_early.returncode == 1
    assert "holds no secret key" in site.too_early.stderr


def test_the_role_is_no_superuser_and_the_deployment_check_is_clean(site):
    role = "SELECT rolsuper, rolcreatedb FROM pg_roles WHERE rolname = 'fleetlore_app'"
    assert site.deployment.psql("-c", role) == "f|f\n"

    checked = site.deployment.run("manage", "check", "--deploy", "--fail-level=WARNING")

    assert (checked.returncode, checked.stderr) == (0, "")


def test_our_tables_are_closed_to_other_roles_and_theirs_are_left_alone(site):
    assert site.deployment.psql("-c", OPEN_TO_ANON) == "theirs\n"
    assert "Took back" not in site.migrated.stderr

    site.deployment.psql("-c", "GRANT SELECT ON ALL TABLES IN SCHEMA public TO anon, PUBLIC")
    again = site.deployment.run("manage", "migrate_all")

    assert "from PUBLIC, anon" in again.stderr
    assert site.deployment.psql("-c", OPEN_TO_ANON) == "theirs\n"


def test_tenants_that_share_a_connection_see_only_their_own_rows(site):
    agents = {name: site.agent_of(name) for name in ("north", "south")}
    for name, agent in agents.items():
        agent.write(f"The depot is in the {name}.")

    def look(name):
        agent = agents[name]
        return {text for _ in range(50) for text in contents(agent.list() + agent.search("depot"))}

    with ThreadPoolExecutor() as threads:
        seen = list(threads.map(look, agents))

    assert seen == [{"The depot is in the north."}, {"The depot is in the south."}]


def test_the_data_is_looked_after_with_no_superuser(site, tmp_path):
    agent, file = site.agent_of("tended"), str(tmp_path / "backup.zip")
    agent.write("The queue drains at 03:00.")
    their_file = "SELECT pg_relation_filenode('theirs')"
    before = site.deployment.psql("-c", their_file)

    for command in (
        ["backup", file, "--tenant=tended"],
        ["restore", file, "--replace"],
        ["compact", "--tenant=tended"],
        ["rebuild", "--tenant=tended", "--vectors"],
        ["doctor"],
    ):
        done = site.deployment.run(*command, DATABASE_URL=site.direct)
        assert done.returncode == 0, done.stdout + done.stderr

    found = agent.search("when is the backlog emptied", semantic_mode="required")
    assert contents(found) == ["The queue drains at 03:00."]
    assert site.deployment.psql("-c", their_file) == before


def test_the_clock_has_the_worker_find_a_job_that_no_message_announced(site):
    agent = site.agent_of("clock")
    memory = agent.write("The lease is short.", expires_at="2999-01-01T00:00:00Z")
    site.deployment.psql("-c", "UPDATE core_job SET run_after = now() WHERE kind LIKE 'expire%'")

    waiting = "SELECT count(*) FROM core_job WHERE kind LIKE 'expire%'"
    eventually(lambda: site.deployment.psql("-c", waiting) == "0\n")
    assert agent.read(memory)["status"] == "active"


def test_plain_http_and_other_hosts_are_turned_away_but_for_probes(site):
    plain = {"Host": FROM_THE_PROXY["Host"]}

    assert httpx.get(f"{site.url}/api/v1/version", headers=plain).status_code == 301
    assert httpx.post(f"{site.url}/mcp", headers=plain, json={}).status_code == 400
    secure = {"X-Forwarded-Proto": "https"}
    assert httpx.get(f"{site.url}/api/v1/version", headers=secure).status_code == 400
    assert httpx.get(f"{site.url}/livez").text == httpx.get(f"{site.url}/readyz").text == "ok\n"


def test_metrics_need_their_token_and_count_by_route(site):
    agent = site.agent_of("counted")
    agent.read(agent.write("Something to read."))
    failed = "UPDATE core_job SET failed_at = now() WHERE kind = 'trim_recall_log'"
    agent.search("read")
    eventually(lambda: site.deployment.psql("-c", f"{failed} RETURNING id"))

    assert httpx.get(f"{site.url}/metrics").status_code == 401
    text = httpx.get(f"{site.url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text

    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["fleetlore_requests_total", "POST", "/api/v1/memories", "201"] >= 1
    assert samples["fleetlore_jobs_failed", "trim_recall_log"] >= 1
    assert samples["fleetlore_database_up",] == 1
    assert not re.search("[0-9a-f]{8}-[0-9a-f]{4}", text)


def test_logs_and_traces_name_the_request_and_quote_nothing(site):
    agent, trace_id = site.agent_of("quiet"), "5b" * 16
    schema = site.deployment.psql("-c", "SELECT schema_name FROM tenants_tenant WHERE slug='quiet'")
    agent.write(f"{MARKER} is stored.")
    agent.search(MARKER)
    agent.get(f"/documents/{MARKER}", params={"collection": MARKER})
    # PostgreSQL's complaint then quotes the row.
    breaking = f"ALTER TABLE {schema}.memory_memory ADD CHECK (false) NOT VALID"
    site.deployment.psql("-c", breaking)

    headers = {"traceparent": f"00-{trace_id}-{'1a' * 8}-01"}
    failed = agent.post("/memories", json={"content": f"{MARKER} fails."}, headers=headers)

    assert failed.status_code == 500
    error, answer = (
        e for e in logged(site) if e.get("request_id") == failed.headers["X-Request-ID"]
    )
    assert error["exception"].endswith("IntegrityError")
    assert (answer["route"], answer["status"]) == ("/api/v1/memories", 500)
    assert answer["tenant"] == "quiet"
    assert MARKER not in str(logged(site))

    def spans():
        sent = map(ExportTraceServiceRequest.FromString, site.provider.bodies("traces"))
        scopes = (scope for r in sent for by in r.resource_spans for scope in by.scope_spans)
        return [span for scope in scopes for span in scope.spans]

    (ours,) = eventually(lambda: [span for span in spans() if span.trace_id.hex() == trace_id])
    assert (ours.name, ours.status.code) == ("POST /api/v1/memories", ours.status.STATUS_CODE_ERROR)
    eventually(lambda: "job settle_memories" in {span.name for span in spans()})
    assert MARKER not in str(spans())


def test_a_request_under_way_is_answered_before_the_processes_stop(site):
    agent = site.agent_of("patient")

    def slow_page(_):
        time.sleep(1)
        return Answer(
            b"The gateway timeout is thirty seconds.", 200, {"Content-Type": "text/plain"}
        )

    site.provider.on("page", slow_page)
    with ThreadPoolExecutor() as threads:
        body = {"url": f"{site.provider.url}/page"}
        reply = threads.submit(agent.post, "/ingest/preview", json=body)
        eventually(lambda: site.provider.bodies("page") or reply.done())
        list(threads.map(lambda child: child.stop(), [site.web, *site.others]))

    ok(reply.result())
    assert [child.exit_status for child in (site.web, *site.others)] == [0, 0, 0]
