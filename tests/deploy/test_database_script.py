"""`deploy/database.sql`, run by an administrator who is no superuser. Roles changed in 16."""

import subprocess
import sys
from contextlib import ExitStack
from unittest import mock

import pytest

from bench.deployment import DEPLOY
from fleetlore.embedded import postgres
from fleetlore.embedded.folder import DATABASE_USER, DataFolder
from fleetlore.embedded.services import running
from tests.serving.conftest import scratch  # noqa: F401
from tests.serving.server import FLEETLORE, environment

OLDEST, NEWEST = "15", postgres.VERSION_FOR_NEW_FOLDERS
LOG_SETTINGS = ["log_min_messages", "log_min_error_statement", "log_error_verbosity"]


class Cluster:
    def __init__(self, folder, version):
        self.folder, self.version = folder, version
        with mock.patch.object(postgres, "VERSION_FOR_NEW_FOLDERS", version):
            server = postgres.Postgres(folder)
        self.programs = server.programs
        server.account.admit(folder, self.programs / "initdb")
        options = [f"--username={DATABASE_USER}", "--encoding=UTF8", "--locale=C", "--no-sync"]
        server._program("initdb", [str(folder.cluster), *options], None).run()
        (folder.cluster / "pg_hba.conf").write_text(
            "local all fleetlore_app scram-sha-256\nlocal all all trust\n"
        )

    def psql(self, *arguments, user=DATABASE_USER, database="postgres", **variables):
        where = f"host={self.folder.sockets} port=5432 user={user} dbname={database}"
        command = [self.programs / "psql", "-qAtwX", where, *arguments]
        return subprocess.run(command, env=environment(variables), capture_output=True, text=True)

    def ask(self, *statements, **options):
        done = self.psql(*(f"--command={statement}" for statement in statements), **options)
        assert "ERROR" not in done.stderr
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def ask_as_the_server(self, *statements, password):
        login = {"user": "fleetlore_app", "database": "fleetlore", "PGPASSWORD": password}
        return self.ask(*statements, **login)

    def run_script(self, **variables):
        return self.psql(f"--file={DEPLOY / 'database.sql'}", user="admin", **variables)


@pytest.fixture(scope="module", params=[OLDEST, NEWEST])
def started(request, scratch):  # noqa: F811
    cluster = Cluster(DataFolder(scratch / request.param), request.param)
    usual = {name: value for name, value in postgres.SETTINGS.items() if name not in LOG_SETTINGS}
    with ExitStack() as stack:
        with mock.patch.object(postgres, "SETTINGS", usual):
            stack.enter_context(running(cluster.folder))
        yield cluster


@pytest.fixture
def cluster(started):
    started.ask("CREATE ROLE admin LOGIN CREATEROLE CREATEDB")
    yield started
    started.ask("DROP EXTENSION IF EXISTS vector", database="template1")
    started.ask("DROP DATABASE IF EXISTS fleetlore", "DROP OWNED BY admin")
    started.ask("DROP ROLE IF EXISTS fleetlore_app", "DROP ROLE admin")


def test_it_works_and_a_rerun_keeps_the_data(cluster):
    cluster.ask("CREATE EXTENSION vector", database="template1")

    first = cluster.run_script(DATABASE_PASSWORD="it's first")
    assert first.returncode == 0, first.stderr
    made = "CREATE SCHEMA own; CREATE TABLE kept AS SELECT '[1,2]'::vector"
    cluster.ask_as_the_server(made, password="it's first")
    second = cluster.run_script(DATABASE_PASSWORD="second")

    assert second.returncode == 0, second.stderr
    assert cluster.ask_as_the_server("TABLE kept", password="second") == "[1,2]"
    assert "Set log_min_error_statement to panic" in first.stderr


def test_it_goes_on_once_someone_who_may_has_added_pgvector(cluster):
    refused = cluster.run_script(DATABASE_PASSWORD="secret")
    assert refused.returncode != 0
    assert 'permission denied to create extension "vector"' in refused.stderr

    cluster.ask("CREATE EXTENSION vector", database="fleetlore")

    assert cluster.run_script(DATABASE_PASSWORD="secret").returncode == 0


def test_values_stay_out_of_the_log_where_the_administrator_may_set_that(cluster):
    cluster.ask(f"GRANT SET ON PARAMETER {', '.join(LOG_SETTINGS)} TO admin")

    done = cluster.run_script(DATABASE_PASSWORD="secret")

    assert "WARNING" not in done.stderr
    set_by = "SELECT name, setting FROM pg_settings WHERE source = 'user' ORDER BY 1"
    assert cluster.ask_as_the_server(set_by, password="secret").split() == [
        "log_error_verbosity|terse",
        "log_min_error_statement|panic",
        "log_min_messages|log",
    ]


@pytest.mark.parametrize("variables", [{}, {"DATABASE_PASSWORD": ""}], ids=["unset", "empty"])
def test_a_missing_password_is_named_before_anything_is_made(cluster, variables):
    done = cluster.run_script(**variables)

    assert done.returncode != 0
    assert "Set DATABASE_PASSWORD" in done.stderr
    assert cluster.ask("SELECT to_regrole('fleetlore_app') IS NULL") == "t"


def test_a_pgvector_that_cannot_be_used_is_named_before_any_table_is_made(cluster, tmp_path):
    cluster.run_script(DATABASE_PASSWORD="secret")
    hidden = "CREATE SCHEMA hidden; CREATE EXTENSION vector SCHEMA hidden"
    cluster.ask(hidden, database="fleetlore")
    url = f"postgres://fleetlore_app:secret@:5432/{cluster.folder.sockets}/fleetlore"

    done = subprocess.run(
        [*FLEETLORE, "migrate", f"--data-dir={tmp_path}"],
        env=environment({"DATABASE_URL": url, "CELERY_BROKER_URL": "memory://"}),
        capture_output=True,
        text=True,
    )

    # conda-forge's pgvector for PostgreSQL 15 is older than 0.8.
    advice = {
        OLDEST: "Install 0.8 or later",
        NEWEST: "GRANT USAGE ON SCHEMA hidden TO fleetlore_app",
    }
    assert done.returncode == 1
    assert advice[cluster.version] in done.stderr
    assert "Traceback" not in done.stderr
    tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
    assert cluster.ask(tables, database="fleetlore") == "0"


def test_a_role_that_may_keeps_its_values_out_of_the_log_unasked(cluster, tmp_path):
    cluster.ask("GRANT SET ON PARAMETER log_min_messages TO admin")
    failing = (
        "from django.db import connection; "
        "connection.cursor().execute('SELECT %s::integer', ['zircon-77'])"
    )
    variables = {
        "DATABASE_URL": f"postgres://admin@:5432/{cluster.folder.sockets}/postgres",
        "DJANGO_SETTINGS_MODULE": "fleetlore.settings",
        "FLEETLORE_DATA_DIR": tmp_path,
    }

    command = [sys.executable, "-P", "-c", f"import django; django.setup(); {failing}"]
    done = subprocess.run(command, env=environment(variables), capture_output=True, text=True)

    assert "invalid input syntax" in done.stderr
    assert "zircon-77" not in (cluster.folder.path / "logs/postgres.log").read_text()
