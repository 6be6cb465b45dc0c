"""Work that outlasts its time is stopped, and leaves nothing."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import psycopg
import pytest
from django.db import connection, transaction

from audit import services as audit
from core import budgets, jobs, outbound, watchdog
from core.models import Job
from core.postgres.pool import Pool
from core.tenancy import current_tenant
from fleetlore.threads import Threads
from inference import runtime
from tests.api import contents, refused
from tests.conftest import inside
from tests.console.visitor import signed_in
from tests.doors.tools import failure
from tests.provider import Answer, Provider
from tests.serving.server import eventually

_DISK_FULL = "DO $$ BEGIN RAISE disk_full; END $$"


def another_session():
    return psycopg.connect(**connection.get_connection_params())


@contextmanager
def locked(table):
    with inside(), another_session() as other:
        other.execute(f"LOCK {current_tenant().schema_name}.{table}")
        yield other


def on_a_web_thread(call):
    def request():
        with closing(connection):
            return call()

    return asyncio.run(Threads(1).run(request))


def test_a_request_that_waits_too_long_is_stopped_at_every_door(alice, settings):
    owner = signed_in("owner")
    settings.REQUEST_SECONDS = 1

    # The audit entry comes last, when the memory's rows have been written.
    with locked("audit_entry") as other:
        reply = on_a_web_thread(lambda: alice.post("/memories", json={"content": "Late"}))
        on_a_web_thread(lambda: failure(alice, "caura_write", "OUT_OF_TIME", content="Late too"))
        page = on_a_web_thread(lambda: owner.open("t/acme/audit/"))
        eventually(lambda: not other.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)

    assert "stopped after 1 seconds" in refused(reply, 503, "OUT_OF_TIME")["message"]
    assert page.status == 503
    assert "stopped after 1 seconds" in page
    alice.write("In time")
    assert contents(alice.list()) == ["In time"]


def test_loading_a_model_takes_none_of_the_budget(monkeypatch):
    def load(files):
        assert not watchdog.overdue_at.keys() & {threading.get_ident()}
        time.sleep(0.6)
        return "loaded"

    monkeypatch.setattr(runtime, "Network", load)
    monkeypatch.setattr(runtime, "_loaded", {})
    with budgets.within(0.5):
        assert runtime.network(runtime.Files("any")) == "loaded"
        assert 0 < budgets.check() <= 0.5


def test_a_call_to_another_server_ends_with_the_budget():
    limits = {"timeout": 60, "max_bytes": 1, "from_tenant": False}
    with closing(Provider()) as provider:
        provider.on("slow", lambda _: time.sleep(1) or Answer(b""))
        with budgets.within(0.2), pytest.raises(budgets.OutOfTime):
            outbound.request("GET", f"{provider.url}/slow", headers={}, **limits)


@jobs.handler("test_mark_and_run")
@jobs.handler("test_mark_and_run_slowly", slow=True)
def mark_and_run(*, actor, statement):
    with transaction.atomic(), connection.cursor() as cursor:
        audit.record(actor, "mark", "test", actor.tenant_id)
        cursor.execute(statement)


@pytest.mark.parametrize(
    ("kind", "statement", "attempts", "reason"),
    [
        ("test_mark_and_run", "SELECT pg_sleep(600)", 1, "It was stopped after 3 seconds."),
        ("test_mark_and_run_slowly", "SELECT pg_sleep(600)", 1, "It was stopped after 3 seconds."),
        ("test_mark_and_run", _DISK_FULL, 0, "The database's disk is full."),
    ],
)
def test_a_job_that_is_stopped_leaves_nothing_and_holds_up_no_other(
    acme, settings, kind, statement, attempts, reason
):
    settings.JOB_SECONDS = 3
    with inside():
        jobs.enqueue(kind, statement=statement)
        jobs.enqueue("test_mark_and_run_slowly", statement="SELECT")

    jobs.run_due_jobs()

    assert list(Job.objects.values_list("attempts", "last_error")) == [(attempts, reason)]
    assert len(acme.audit(action="mark")) == 1


@pytest.mark.parametrize(
    ("state", "code"), [("disk_full", "STORAGE_FULL"), ("read_only_sql_transaction", "UNAVAILABLE")]
)
def test_a_database_that_takes_no_writes_is_a_503(alice, state, code):
    with inside(), connection.cursor() as cursor:
        cursor.execute(f"""
            CREATE FUNCTION refuse() RETURNS trigger AS 'BEGIN RAISE {state}; END' LANGUAGE plpgsql;
            CREATE TRIGGER refuse BEFORE INSERT ON memory_memory EXECUTE FUNCTION refuse()
        """)
    try:
        refused(alice.post("/memories", json={"content": "No room"}), 503, code)
        assert alice.list() == []
    finally:
        with inside(), connection.cursor() as cursor:
            cursor.execute("DROP FUNCTION refuse CASCADE")


def test_of_several_hosts_only_one_that_takes_writes_is_used(tenants):
    several = connection.copy()
    several.settings_dict["HOST"] = f"/nowhere,{connection.settings_dict['HOST']}"
    params = several.get_connection_params() | {"autocommit": True}
    with closing(Pool(kwargs=params, min_size=1, max_size=1, open=True)) as pool:
        with pool.connection() as demoted:
            demoted.execute("SET default_transaction_read_only = on")

        with pool.connection() as next_one:
            assert next_one.execute("SHOW transaction_read_only").fetchone() == ("off",)


def test_a_process_ends_only_if_it_is_stuck():
    programs = {
        "os.kill(os.getpid(), signal.SIGSTOP)": -signal.SIGKILL,
        # It never lets go of the interpreter's lock.
        "re.match('(a+)+b', 'a' * 99)": -signal.SIGKILL,
        "budgets.renew(0.1); threading.Event().wait()": watchdog.EXIT_STATUS,
        "budgets.renew(0.1)\nwhile True: pass": watchdog.EXIT_STATUS,
        "budgets.renew(0.1); budgets.lift(); time.sleep(5)": 0,
    }
    start = "import os, re, signal, threading, time; from core import budgets, watchdog"
    environment = os.environ | {"FLEETLORE_STUCK_SECONDS": "2"}
    running = {
        program: subprocess.Popen(
            [sys.executable, "-c", f"{start}; watchdog.start(); {program}"], env=environment
        )
        for program in programs
    }
    try:
        assert {program: each.wait(60) for program, each in running.items()} == programs
    finally:
        for each in running.values():
            each.kill()
