from contextlib import closing

import pytest
from django.db import connection
from django_tenants.utils import schema_exists

from core.postgres import base
from core.sql import Sql
from tenants.models import Tenant
from tests.api import Api, contents, ok, refused
from tests.conftest import tenant_tables


def create(operator, tenant_id):
    return Api(ok(operator.post("/admin/tenants", json={"tenant_id": tenant_id}), 201)["raw_key"])


def test_a_new_tenant_can_write_and_search_at_once(operator):
    # Named like PostgreSQL's own schema, which must not matter.
    tenant = create(operator, "public")

    tenant.write("Backups run at 02:00", agent_id="a")

    assert contents(tenant.search("backups")) == ["Backups run at 02:00"]
    listed = [row["tenant_id"] for row in ok(operator.get("/admin/tenants"))]
    assert listed == ["acme", "globex", "public"]


def test_a_name_is_taken_once(operator):
    refused(operator.post("/admin/tenants", json={"tenant_id": "acme"}), 409)


@pytest.mark.parametrize("name", ["", "a b", 'x"; DROP SCHEMA public', "a/b", "a\n", "x" * 101, 7])
def test_a_bad_name_is_refused(operator, name):
    error = refused(operator.post("/admin/tenants", json={"tenant_id": name}), 422)

    assert "tenant_id" in error["message"]


def test_only_the_operator_manages_tenants(acme):
    refused(acme.post("/admin/tenants", json={"tenant_id": "mine"}), 403, "ADMIN_REQUIRED")


def test_suspending_refuses_the_tenants_keys_until_it_is_resumed(operator, acme, alice, outsider):
    memory = alice.write("Still here afterwards")

    assert ok(operator.post("/admin/tenants/acme/suspend"))["suspended_at"]
    refused(alice.get("/memories"), 403, "TENANT_SUSPENDED")
    ok(outsider.get("/memories"))

    assert ok(operator.post("/admin/tenants/acme/resume"))["suspended_at"] is None
    assert alice.read(memory)["content"] == "Still here afterwards"
    assert [entry["action"] for entry in acme.audit(resource_type="tenant")][:2] == [
        "resume",
        "suspend",
    ]


def test_the_operator_must_name_a_tenant_and_is_seen_entering_it(operator, acme, alice):
    alice.write("Backups run at 02:00")

    refused(operator.get("/memories"), 422)
    refused(operator.get("/memories", params={"tenant_id": "nobody"}), 404)
    assert contents(operator.list(tenant_id="acme")) == ["Backups run at 02:00"]
    assert [entry["credential"] for entry in acme.audit(action="enter")] == ["operator"]


def test_tenant_tables_are_not_in_the_public_schema(tenants):
    assert "tenants_apikey" in connection.introspection.table_names()
    assert not set(tenant_tables()) & set(connection.introspection.table_names())


def test_a_tenant_that_lost_its_schema_gets_an_error_and_no_data(operator, alice):
    alice.write("Acme's own note")
    broken = create(operator, "broken")
    with connection.cursor() as cursor:
        cursor.execute(f"DROP SCHEMA {Tenant.objects.get(slug='broken').schema_name} CASCADE")

    refused(broken.get("/memories"), 503, "UNAVAILABLE")


def test_deleting_a_tenant_drops_its_schema_and_keys(operator):
    doomed = create(operator, "doomed")
    doomed.write("Soon gone", agent_id="a", expires_at="2999-01-01")
    tenant = Tenant.objects.get(slug="doomed")

    tenant.delete()

    assert not schema_exists(tenant.schema_name)
    refused(doomed.get("/memories"), 401)


def test_a_connection_that_has_met_many_tenants_is_replaced(alice, outsider, monkeypatch):
    def process_after(api):
        ok(api.get("/stats"))
        with closing(connection):
            return Sql("SELECT pg_backend_pid()").rows()

    connection.close()
    assert process_after(alice) == (first := process_after(outsider))
    monkeypatch.setattr(base, "MOST_SCHEMAS", 2)
    assert process_after(alice) != first
