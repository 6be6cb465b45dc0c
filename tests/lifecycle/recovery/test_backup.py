import json
import shutil
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from django.apps import apps
from django.conf import settings
from django.db import connection, migrations
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from core.models import Job
from lifecycle.erasure import registry
from lifecycle.recovery import archive, progress, schemas, shared_rows, staged_schema, swap
from tenants.models import Tenant
from tests.api import Api, contents, ok, refused
from tests.conftest import everything_stored, inside, sweep, tenant_tables
from tests.console.visitor import signed_in
from tests.lifecycle.erasure.steps import erase, tables_holding
from tests.lifecycle.erasure.test_marker import planted  # noqa: F401
from tests.lifecycle.recovery.steps import faults, fleetlore, run_sql, schema_of
from tests.serving.server import FLEETLORE, environment
from tests.serving.usage import connect
from tests.settings import folder
from tests.tenants.test_tenants import create

AWKWARD = "Tabs\tand\nlines, a back\\slash, \\N, \\. and 北京"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


def rows():
    """All but the log, which a restore adds to."""
    tables = sorted(set(tenant_tables()) - {"audit_entry"})
    looks = (f"SELECT '{table}', to_jsonb(t)::text FROM {table} t" for table in tables)
    return run_sql(" UNION ALL ".join(looks) + " ORDER BY 1, 2")


def rewrite(file, name, change):
    """A sound ZIP, so that only the backup's own checks can notice."""
    with zipfile.ZipFile(file) as old:
        members = {each: old.read(each) for each in old.namelist()}
    with zipfile.ZipFile(file, "w") as new:
        for each, data in (members | {name: change(members[name])}).items():
            new.writestr(each, data)


@pytest.mark.usefixtures("planted")
def test_every_row_comes_back_as_it_was_and_other_tenants_are_left(acme, alice, outsider, file):
    alice.write(AWKWARD, expires_at="2999-01-01", weight=0.1 + 0.2)
    found = contents(alice.search("who owns the ledger?"))
    fleetlore("backup", file)
    before, jobs = rows(), sorted(Job.objects.values_list("kind", "run_after"))
    alice.write("Written since", expires_at="2998-01-01")
    outsider.write("Globex goes on")
    acme.configure(interviewer={"enabled": False})

    assert "Restored tenant acme" in fleetlore("restore", file, "--tenant=acme", "--replace")

    assert rows() == before
    owed = Job.objects.filter(tenant__slug="acme").values_list("kind", "run_after")
    assert sorted(owed) == jobs
    assert ok(acme.get("/settings"))["interviewer"]["enabled"]
    assert contents(alice.search("who owns the ledger?")) == found
    assert contents(outsider.list()) == ["Globex goes on"]
    # Its version takes the next serial number.
    alice.edit(alice.write("Written afterwards"), content="Edited afterwards")
    assert faults() == ""


def test_a_restore_undoes_no_erasure_revocation_demotion_or_log_entry(acme, alice, bob, file):
    chief = acme.provision("chief", trust=3)
    alice.write("Customer Zircon wants to leave us in March.")
    alice.write("Onyx has renewed.")
    fleetlore("backup", file, "--tenant=acme")
    erasure = erase(acme, phrase="zircon")
    ok(acme.delete(f"/admin/agent-keys/{bob.key_id}"), 204)
    ok(acme.patch("/agents/chief/trust", json={"trust_level": 0}))
    newcomer = acme.provision("newcomer")
    log = acme.audit()

    assert "Erasures applied again: 1" in fleetlore("restore", file, "--replace")

    after = acme.audit()
    assert after[-len(log) :] == log
    assert [entry["action"] for entry in after if entry["resource_type"] == "backup"] == [
        "restore",
        "create",
    ]
    assert ok(acme.get("/audit-log/verify"))["valid"]
    assert tables_holding("zircon") == set()
    assert ok(acme.get(f"/erasures/{erasure['id']}"))["status"] == "complete"
    assert contents(newcomer.list()) == ["Onyx has renewed."]
    refused(bob.get("/memories"), 401)
    refused(chief.get("/memories"), 403)


def test_writes_go_on_through_a_backup_and_a_restore(acme, alice, file, monkeypatch):
    alice.write("Before the backup")
    add, is_done = archive.Writer.add, threading.Event()

    def write(text):
        Api(alice.key).write(text)
        connection.close()

    def add_then_write(writer, name, blocks):
        add(writer, name, blocks)
        if name.endswith(("audit_entry.tsv", "memory_embedding.tsv", "memory_memory.tsv")):
            pool.submit(write, f"In the middle, after {name}").result(timeout=10)

    def keep_writing():
        for number in range(10_000):
            write(f"Note {number} on the restore")
            if is_done.wait(0.05):
                return

    monkeypatch.setattr(archive.Writer, "add", add_then_write)
    with ThreadPoolExecutor(1) as pool:
        fleetlore("backup", file, "--tenant=acme")
        assert len(alice.list()) == 4
        writing = pool.submit(keep_writing)
        try:
            fleetlore("restore", file, "--replace")
        finally:
            is_done.set()
        writing.result()

    assert [text for text in contents(alice.list()) if "Note" not in text] == ["Before the backup"]
    assert faults() == ""


def test_a_damaged_or_newer_backup_is_refused_with_nothing_touched(alice, file):
    alice.write("Backups run at 02:00")
    fleetlore("backup", file, "--tenant=acme")
    sound, before = file.read_bytes(), everything_stored()
    assert "is sound" in fleetlore("restore", file, "--check", "--replace")
    with zipfile.ZipFile(file) as opened:
        at = opened.getinfo("tenants/acme/memory_embedding.tsv").header_offset + 200

    def refusal():
        printed = fleetlore("restore", file, "--replace", status=1)
        file.write_bytes(sound)
        return printed

    def in_manifest(**changes):
        rewrite(file, "manifest.json", lambda text: json.dumps(json.loads(text) | changes))
        return refusal()

    for data in (b"", sound[:-30], sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]):
        file.write_bytes(data)
        assert "is damaged" in refusal()
    rewrite(file, "tenants/acme/memory_memory.tsv", lambda rows: rows.replace(b"02:00", b"03:00"))
    assert "memory_memory.tsv does not match its checksum" in refusal()
    assert "manifest has been changed" in in_manifest(members={})
    assert "backup format 2" in in_manifest(format=2)
    assert "keys/secret_key" in in_manifest(secret_key="another")
    assert "memory.0099_later" in in_manifest(secret_key="x", migrations=["memory.0099_later"])
    assert everything_stored() == before


def test_what_would_be_lost_must_be_agreed_to_and_a_hold_cannot_be(acme, file):
    fleetlore("backup", file, "--tenant=acme")

    assert "exists. A backup replaces no file" in fleetlore("backup", file, status=1)
    assert "no tenant 'nobody'" in fleetlore("backup", f"{file}2", "--tenant=nobody", status=1)
    assert list(file.parent.iterdir()) == [file]
    assert "pass --replace" in fleetlore("restore", file, status=1)
    assert "It has: acme" in fleetlore("restore", file, "--tenant=globex", status=1)
    ok(acme.put("/legal-hold", json={"reason": "Litigation"}))
    assert "legal hold" in fleetlore("restore", file, "--replace", status=1)


def test_a_registry_that_cannot_be_trusted_stops_a_restore(acme, alice, file):
    for name in ("Zircon", "Onyx", "Topaz"):
        alice.write(f"Customer {name} wants to leave us.")
    erase(acme, phrase="zircon")
    fleetlore("backup", file, "--tenant=acme")
    erase(acme, phrase="onyx")
    erase(acme, phrase="topaz")
    log = settings.ERASURES_DIR / f"{schema_of('acme')}.log"
    identity = settings.ERASURES_DIR / "identity"
    lines = log.read_bytes().splitlines(keepends=True)
    damaged = b"".join([*lines[:2], lines[2].replace(b"phrase", b"run_id")])

    def refusal(path, data):
        sound = path.read_bytes()
        path.unlink() if data is None else path.write_bytes(data)
        try:
            return fleetlore("restore", file, "--replace", status=1)
        finally:
            path.write_bytes(sound)

    assert "registry is missing" in refusal(identity, None)
    assert "another server's" in refusal(identity, b"another\n")
    assert "older than the backup" in refusal(log, None)
    assert "lacks erasures" in refusal(log, lines[0])
    assert "Line 3" in refusal(log, damaged)

    log.write_bytes(damaged)
    fleetlore("restore", file, "--replace", "--without-registry")

    assert contents(alice.list()) == ["Customer Topaz wants to leave us."]
    assert acme.audit(action="restore")[0]["detail"]["without_registry"]
    assert len(registry.entries(log.stem)) == 2


def test_a_restore_outwaits_a_reader_and_loses_nothing_by_failing(acme, alice, file, monkeypatch):
    fleetlore("backup", file, "--tenant=acme")
    alice.write("Written since")
    before = everything_stored()
    monkeypatch.setattr(swap, "catch_up", lambda _: run_sql("SELECT 1 / 0"))

    with connect(folder) as reader:
        reader.execute(f"BEGIN; SELECT FROM {schema_of('acme')}.memory_link")
        monkeypatch.setattr(progress, "say", lambda text: "Waiting" in text and reader.rollback())
        assert "division by zero" in fleetlore("restore", file, "--replace", status=1)

    assert everything_stored() == before
    assert schemas.named(staged_schema.PREFIX) == []
    assert ok(acme.get("/audit-log/verify"))["valid"]


def test_an_older_versions_backup_is_migrated_and_a_lost_log_is_explained(operator, file):
    old = create(operator, "old")
    old.write("Backups run at 02:00", agent_id="a")
    with inside("old"):
        MigrationExecutor(connection).migrate([("memory", "0001_initial")])
    fleetlore("backup", file, "--tenant=old")
    ((head,),) = run_sql("SELECT max(seq) FROM audit_entry", "old")
    assert "lacks the migration memory.0002" in faults()
    run_sql(f"DROP SCHEMA {schema_of('old')} CASCADE")
    assert "Tenant old: Its schema is missing" in faults()

    assert f"had reached entry {head}" in fleetlore("restore", file)

    sweep()
    assert contents(old.search("backups")) == ["Backups run at 02:00"]
    assert old.audit(action="restore")[0]["detail"]["lost_head"]["seq"] == head
    assert ok(old.get("/audit-log/verify"))["valid"]


@pytest.fixture
def own_database(tenants):
    """An empty one, whose owner is no superuser."""
    with connect(folder) as admin:
        admin.execute("CREATE ROLE plain LOGIN")
        admin.execute("CREATE DATABASE other OWNER plain")
        parameters = admin.info.get_parameters() | {"dbname": "other"}
        with psycopg.connect(**parameters, autocommit=True) as other:
            other.execute("CREATE EXTENSION vector")
            yield other
        admin.execute("DROP DATABASE other WITH (FORCE)")
        admin.execute("DROP ROLE plain")


def test_a_lost_server_comes_back_on_a_database_of_ones_own(
    operator, acme, alice, own_database, file, tmp_path
):
    alice.write("Customer Zircon wants to leave us in March.")
    alice.write("Onyx has renewed.")
    signed_in("owner")
    ok(operator.delete("/admin/tenants/acme", params={"grace_days": 0}), 202)
    fleetlore("backup", file)
    ok(operator.post("/admin/tenants/acme/undelete"))
    erase(acme, phrase="zircon")
    for name in ("keys", "erasures"):
        shutil.copytree(folder.path / name, tmp_path / "new" / name)
    (tmp_path / "new" / "erasures" / f"{schema_of('globex')}.dropped").touch()
    url = f"postgres://plain@:5432/{folder.sockets}/other"

    done = subprocess.run(
        [*FLEETLORE, "restore", file, f"--data-dir={tmp_path / 'new'}"],
        env=environment({"DATABASE_URL": url, "CELERY_BROKER_URL": "memory://"}),
        capture_output=True,
        text=True,
    )

    def column(query):
        return sorted(value for (value,) in own_database.execute(query))

    assert done.returncode == 0, done.stderr
    assert "globex has been deleted since" in done.stderr
    assert column("SELECT slug FROM tenants_tenant") == ["acme"]
    assert column(f"SELECT content FROM {schema_of('acme')}.memory_memory") == ["Onyx has renewed."]
    keys = Tenant.objects.get(slug="acme").keys.values_list("digest", flat=True)
    assert column("SELECT digest FROM tenants_apikey") == sorted(keys)
    assert column("SELECT role FROM people_membership") == ["owner"]
    postponed = "SELECT run_after > now() + '6 days' FROM core_job WHERE kind = 'drop_tenant'"
    assert column(postponed) == [True]


# Sessions, links that wait to be used, counters, and what Django makes and nothing here fills.
# A restored server's sign-up is closed until an operator opens it.
NOT_WORTH_KEEPING = """
    people_resetlink people_letter tenants_signupterms core_touch core_touchhorizon
    people_invitation people_cached tenants_ratewindow account_emailconfirmation django_session
    socialaccount_socialapp socialaccount_socialtoken django_admin_log auth_permission auth_group
    django_content_type oauth2_provider_application oauth2_provider_grant oauth2_provider_idtoken
    oauth2_provider_accesstoken oauth2_provider_refreshtoken oauth2_provider_devicegrant
"""


def test_every_shared_table_is_backed_up_or_named_as_not_worth_it():
    saved = {*shared_rows.OF_THE_SERVER, *shared_rows.OF_A_TENANT}
    unsaved = {model._meta.db_table for model in apps.get_models() if model not in saved}

    assert unsaved - set(tenant_tables()) == set(NOT_WORTH_KEEPING.split())


def test_no_shared_migration_moves_data_which_an_older_backup_would_miss():
    """One that must needs its counterpart in `lifecycle/recovery/shared_rows.py`."""
    moving = migrations.RenameField | migrations.RenameModel | migrations.RunPython
    own = {path.parent.name for path in Path(__file__).parents[3].glob("[!.]*/**/migrations")}
    shared = own - set(settings.TENANT_APPS)
    steps = [
        step
        for (app, _), migration in MigrationLoader(None).disk_migrations.items()
        for step in migration.operations
        if app in shared
    ]

    assert steps
    assert [step for step in steps if isinstance(step, moving)] == []


def test_a_restore_first_says_what_it_will_undo(acme, alice, file):
    alice.write("Planted")
    fleetlore("backup", file, "--tenant=acme")
    ok(acme.post("/agents/alice/rollback", json={"since": "2020-01-01"}))
    acme.configure(governance={"poisoning": {"action": "hold"}})

    said = fleetlore("restore", file, status=1)

    assert "the rollback of alice" in said
    assert "the change of the setting governance.poisoning.action" in said
    assert acme.list() == []
