import json
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone
from django_tenants.utils import schema_exists

from core.models import Job
from fleetlore.management.commands import prepare
from lifecycle.erasure import registry
from tenants.models import Tenant
from tests.api import contents, ok, refused
from tests.conftest import sweep
from tests.console.visitor import signed_in
from tests.lifecycle.erasure.steps import tables_holding
from tests.lifecycle.recovery.steps import faults, fleetlore, run_sql, schema_of
from tests.serving.usage import connect
from tests.settings import folder
from tests.tenants.test_tenants import create


def test_a_deleted_tenant_is_closed_and_kept_until_that_is_cancelled(operator, acme, alice):
    alice.write("Still here afterwards")

    ends = datetime.fromisoformat(ok(operator.delete("/admin/tenants/acme"), 202)["delete_after"])

    assert timedelta(days=6) < ends - timezone.now() <= timedelta(days=7)
    refused(alice.get("/memories"), 403, "TENANT_DELETED")
    sweep()
    assert [job.run_after for job in Job.objects.filter(kind="drop_tenant")] == [ends]

    assert ok(operator.post("/admin/tenants/acme/undelete"))["delete_after"] is None
    assert not Job.objects.filter(kind="drop_tenant").exists()
    assert contents(alice.list()) == ["Still here afterwards"]
    logged = [entry["action"] for entry in acme.audit(resource_type="tenant")]
    assert logged[:2] == ["undelete", "delete"]


def test_a_deletion_is_refused_with_its_cause(operator, acme):
    refused(acme.delete("/admin/tenants/acme"), 403, "ADMIN_REQUIRED")
    refused(operator.delete("/admin/tenants/nobody"), 404)
    refused(operator.delete("/admin/tenants/acme", params={"grace_days": -1}), 422)
    refused(operator.delete("/admin/tenants/acme", params={"grace": 30}), 422)
    refused(operator.post("/admin/tenants/acme/undelete"), 409)
    ok(acme.put("/legal-hold", json={"reason": "Litigation"}))
    refused(operator.delete("/admin/tenants/acme"), 409, "LEGAL_HOLD")


def test_the_drop_waits_for_a_hold_and_a_backup_and_no_restore_undoes_it(operator, tmp_path):
    doomed, named = create(operator, "doomed"), {"tenant_id": "doomed"}
    doomed.write("Customer Zircon wants to leave us.", agent_id="a")
    schema = schema_of("doomed")
    fleetlore("backup", tmp_path / "doomed.zip", "--tenant=doomed")
    ok(operator.delete("/admin/tenants/doomed", params={"grace_days": 0}), 202)

    ok(operator.put("/legal-hold", params=named, json={"reason": "Litigation"}))
    sweep()
    ok(operator.delete("/legal-hold", params=named), 204)
    with connect(folder) as backup:
        backup.execute("SELECT pg_advisory_lock(hashtextextended('maintenance', 0))")
        sweep()
        backup.execute("SELECT pg_advisory_unlock_all()")
    assert schema_exists(schema)
    sweep()

    assert (schema_exists(schema), tables_holding("zircon")) == (False, set())
    refused(doomed.get("/memories"), 401)
    record = json.loads((settings.ERASURES_DIR / f"{schema}.dropped").read_text())
    assert (record["tenant_id"], record["audit_head"]["seq"] > 0) == ("doomed", True)
    assert "stays gone" in fleetlore("restore", tmp_path / "doomed.zip", status=1)


def test_a_start_drops_again_a_tenant_that_the_database_has_back(tenants):
    schema = Tenant.objects.create(slug="doomed", schema_name="tenant_back").schema_name
    run_sql(f"CREATE SCHEMA {schema}")
    registry.mark_dropped(schema, {})
    assert "doomed: It was deleted for good" in faults()

    prepare.Command()._apply_erasures()

    assert not schema_exists(schema)
    assert sorted(Tenant.objects.values_list("slug", flat=True)) == ["acme", "globex"]


def test_an_operator_deletes_and_keeps_a_tenant_in_the_console(acme):
    host = signed_in("operator")
    form = host.open("tenants/").follow("Delete")

    assert form.press("Delete", name="globex").texts(".errors") == ["This tenant's name is acme."]
    listed = form.press("Delete", name="acme")

    assert "kept until" in listed
    refused(acme.get("/memories"), 403, "TENANT_DELETED")
    listed.follow("Keep").press("Keep it")
    ok(acme.get("/memories"))
