"""One server's life from its first start. Starts are slow, so these tests share a data folder."""

import os
import re
import signal
import socket
import subprocess
from contextlib import suppress

import psutil
import pytest

from fleetlore.embedded.account import USER_NAMESPACE, account_for
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.services import running
from tests.serving.server import FLEETLORE, Server, alive, environment, eventually
from tests.serving.usage import ADMIN_API_KEY, MANAGE, ask, create_tenant, health, recall, remember

FACT = "The staging cluster is rebuilt every Tuesday."
KEY = re.compile(r"fl_(operator|tenant)_[\w-]+")
# What a script's `&` does to its command.
WITH_SIGINT_IGNORED = ("sh", "-c", 'trap "" INT; exec "$@"', "sh")


@pytest.fixture(scope="module")
def first_start(scratch):
    for name in ("memory", "core", "django"):
        (scratch / f"{name}.py").write_text("raise SystemExit('imported a stray module')")
    command = (*WITH_SIGINT_IGNORED, *FLEETLORE)
    with Server("données, of a fleet " + "x" * 100, command=command, cwd=scratch) as server:
        server.data_dir = scratch / server.data_dir
        yield server, server.output


@pytest.fixture(scope="module")
def keys(first_start):
    server, output = first_start
    keys = {match[1]: match[0] for match in KEY.finditer(output)}
    remember(server, keys["tenant"], FACT)
    return keys


@pytest.fixture
def server(first_start, keys):
    server, _ = first_start
    return server if server.process.poll() is None else server.start()


def child_running(server, program):
    children = psutil.Process(server.process.pid).children()
    return next(child for child in children if program in " ".join(child.cmdline()[:5]))


def test_first_start_prints_where_to_go_and_keys_that_work(first_start, server, keys):
    _, output = first_start

    assert f"{server.url}/api/v1/docs" in output
    assert create_tenant(server, "acme", keys["operator"]).startswith("fl_tenant_")
    assert recall(server, keys["tenant"], "staging") == [FACT]
    assert health(server) == "ok"


def test_only_the_web_server_listens_on_a_port(server):
    family = {process.pid for process in server.family}
    ports = {
        connection.laddr.port
        for connection in psutil.net_connections()
        if connection.status == psutil.CONN_LISTEN and connection.pid in family
    }

    assert ports == {server.port}
    assert DataFolder(server.data_dir).sockets.stat().st_mode & 0o077 == 0


def test_second_server_on_the_same_folder_is_refused(server):
    second = Server(server.data_dir).launch()

    assert second.wait() == 1
    assert f"already using {server.data_dir}" in second.output
    assert health(server) == "ok"


def test_port_of_another_server_is_refused_before_any_key_is_made(server, folder):
    second = Server(folder.path, port=server.port).launch()

    assert second.wait() == 1
    assert f"port {server.port}" in second.output
    assert "already in use" in second.output
    assert not folder.postgres.exists()


@pytest.mark.parametrize("program", [MANAGE, (*FLEETLORE, "manage")], ids=["script", "installed"])
def test_manage_uses_the_database_of_the_running_server(server, program):
    started = ask(DataFolder(server.data_dir), "SELECT pg_postmaster_start_time()::text")
    command = [*program, "dbshell", "--data-dir", server.data_dir]
    query = ["--", "-c", "SELECT pg_postmaster_start_time()"]

    output = subprocess.check_output([*command, *query], env=environment({}), text=True)

    assert started in output
    assert health(server) == "ok"


def test_second_folder_runs_alongside_as_a_plain_user_with_a_chosen_key(server, keys, folder):
    # Root plays a plain user in a namespace, since a real one may be unable to read the checkout.
    folder.subfolder("postgres")
    launcher = USER_NAMESPACE if account_for(folder).launcher else ()
    env = {"ADMIN_API_KEY": ADMIN_API_KEY}

    with Server(folder.path, env, command=(*launcher, *FLEETLORE)) as other:
        key = create_tenant(other, "globex")
        remember(other, key, "Staging is frozen.")

        assert recall(other, key, "staging") == ["Staging is frozen."]
        assert recall(server, keys["tenant"], "staging") == [FACT]
        assert "fl_operator_" not in other.output
        assert ADMIN_API_KEY not in other.output


def test_children_that_die_are_restarted(server, keys):
    programs = ["bin/postgres", "valkey-server", "celery", "granian"]
    for child in [child_running(server, program) for program in programs]:
        child.kill()

    eventually(lambda: server.output.count("Restarting it") >= len(programs))
    eventually(lambda: health(server) == "ok")
    assert recall(server, keys["tenant"], "staging") == [FACT]
    assert child_running(server, "celery").is_running()


def test_processes_that_are_stuck_are_replaced(folder):
    with Server(folder.path, {"FLEETLORE_STUCK_SECONDS": 10}) as server:
        worker = child_running(server, "celery")
        # With a second thread, it has started its watchdog.
        eventually(lambda: worker.num_threads() > 1)
        stuck = [worker, *child_running(server, "granian").children()]
        for process in stuck:
            process.suspend()

        eventually(lambda: not alive(stuck))
        eventually(lambda: health(server) == "ok")
        assert child_running(server, "celery") != worker


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)], ids=["term", "int"]
)
def test_signal_stops_every_process(server, send, number):
    family = server.family

    send(server.process.pid, number)

    assert server.wait() == 0
    eventually(lambda: not alive(family), seconds=5)
    assert not DataFolder(server.data_dir).sockets.exists()


def test_signal_during_start_up_stops_every_process(folder):
    server = Server(folder.path).launch()
    eventually(folder.broker_socket.exists)
    family = server.family

    assert server.stop() == 0
    eventually(lambda: not alive(family), seconds=5)
    assert "Traceback" not in server.output


@pytest.mark.parametrize("victims", [slice(1), slice(None)], ids=["supervisor", "everything"])
def test_same_command_recovers_from_kill_9(server, keys, victims):
    family = server.family
    for process in family[victims]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    server.wait()

    server.start()

    assert not alive(family)
    assert recall(server, keys["tenant"], "staging") == [FACT]
    assert not KEY.search(server.output)


def test_urls_replace_the_embedded_services(folder, scratch):
    env = {
        "ADMIN_API_KEY": ADMIN_API_KEY,
        "DATABASE_URL": folder.database_url,
        "CELERY_BROKER_URL": folder.broker_url,
    }

    with running(folder), Server(scratch / "external", env) as server:
        create_tenant(server, "initech")

        assert health(server) == "ok"
        assert ask(folder, "SELECT count(*) FROM tenants_tenant WHERE slug = 'initech'") == 1
        assert not {"postgres", "valkey-server"} & {process.name() for process in server.family}


def test_port_of_another_program_is_refused(folder):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Server(folder.path, port=listener.getsockname()[1]).launch()

        assert server.wait() == 1
        assert "already in use" in server.output


def test_data_folder_that_cannot_be_made_is_named(folder):
    (folder.path / "file").touch()
    server = Server(folder.path / "file" / "data").launch()

    assert server.wait() == 1
    assert f"Not a directory: '{server.data_dir}'" in server.output
    assert "Traceback" not in server.output
