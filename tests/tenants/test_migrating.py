import io
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from core.sql import Sql
from fleetlore.embedded.locks import open_lock
from fleetlore.management.commands import prepare
from tenants.models import Tenant
from tests.api import Api, contents, ok, refused
from tests.conftest import inside
from tests.lifecycle.erasure.steps import erase
from tests.serving.server import eventually

SHAPE = """
    SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default,
                     collation_name, is_identity)
    FROM information_schema.columns WHERE table_schema = current_schema
    UNION ALL SELECT indexdef FROM pg_indexes
    WHERE schemaname = current_schema AND indexname NOT LIKE 'embedding_space%%'
    UNION ALL SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = current_schema::regnamespace
    UNION ALL SELECT pg_get_triggerdef(t.oid) FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid
    WHERE relnamespace = current_schema::regnamespace AND NOT tgisinternal
    UNION ALL SELECT app || name FROM django_migrations
"""


def shape_of(slug):
    with inside(slug):
        # An index that `compact` has made anew from its definition has its casts in other places.
        noise = rf"{connection.schema_name}|::text(\[\])?|[()]"
        return {re.sub(noise, "", line) for (line,) in Sql(SHAPE).rows()}


def change(slug, statements):
    with inside(slug), connection.cursor() as cursor:
        cursor.execute(statements)


def set_back(slug):
    """To before the migration that guards the audit log, and the last of all."""
    change(slug, "DELETE FROM django_migrations WHERE app = 'skills' AND name > '0003'")
    change(slug, "DROP TABLE skills_installation; CREATE TABLE skills_webhook ()")
    change(slug, "DELETE FROM django_migrations WHERE app = 'audit' AND name LIKE '0002%'")
    change(slug, "DROP FUNCTION audit_refuse_change CASCADE")


def test_a_new_tenant_has_the_schema_that_the_migrations_make(tenants):
    Tenant.objects.create(slug="migrated", schema_name="migrated").create_schema(verbosity=0)

    assert shape_of("acme") == shape_of("migrated")


def test_a_failing_tenant_stops_no_other_and_a_rerun_finishes(operator, capsys):
    for slug in "abc":
        key = ok(operator.post("/admin/tenants", json={"tenant_id": slug}), 201)["raw_key"]
        set_back(slug)
    change("a", "CREATE FUNCTION audit_refuse_change() RETURNS int RETURN 1")
    agent = Api(key).provision("alice")
    agent.write("Written while its schema was behind.")
    with pytest.raises(CommandError, match=r"behind:\n  a\n  b\n  c$"):
        call_command("migrate_all", status=True)

    with pytest.raises(CommandError, match=r"behind:\n  a: .*already exists.*$") as failure:
        call_command("migrate_all", processes=2)

    assert failure.value.returncode == 3
    assert shape_of("b") == shape_of("c") == shape_of("acme") != shape_of("a")
    assert contents(agent.list()) == ["Written while its schema was behind."]

    change("a", "DROP FUNCTION audit_refuse_change")
    call_command("migrate_all")
    call_command("migrate_all", status=True)
    assert capsys.readouterr().out == "Every tenant is up to date.\n"


KILLED_MIDWAY = """
import os, django
django.setup()
from tenants import migrating

migrating._attempt = str
for _ in migrating.migrate(["a", "b"], processes=2):
    os.kill(os.getpid(), 9)
"""


def test_a_killed_migration_leaves_no_process_that_holds_its_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("FLEETLORE_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "fleetlore.settings")
    with open_lock(tmp_path / "migrating") as lock:
        lock.acquire()
        command = [sys.executable, "-c", KILLED_MIDWAY]
        killed = subprocess.Popen(command, pass_fds=[lock.fd], start_new_session=True)

    try:
        assert killed.wait() == -9
        with open_lock(tmp_path / "migrating") as lock:
            eventually(lock.acquire)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(killed.pid, signal.SIGKILL)


def test_a_tenant_that_lacks_a_column_is_asked_to_wait(operator, alice):
    key = ok(operator.post("/admin/tenants", json={"tenant_id": "late"}), 201)["raw_key"]
    change("late", "ALTER TABLE memory_memory DROP COLUMN title")

    assert "upgraded" in refused(Api(key).get("/memories"), 503)["message"]
    assert alice.list() == []


def test_a_tenant_that_is_behind_and_has_erased_something_does_not_stop_a_start(operator):
    api = Api(ok(operator.post("/admin/tenants", json={"tenant_id": "a"}), 201)["raw_key"])
    erase(api, memory_ids=[api.provision("alice").write("Soon erased.")["id"]])
    change("a", "ALTER TABLE memory_erasure DROP COLUMN counts")
    notices = io.StringIO()

    prepare.Command(stderr=notices)._apply_erasures()

    assert notices.getvalue() == ""
