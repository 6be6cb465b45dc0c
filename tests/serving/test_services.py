import os
import pwd
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from fleetlore.embedded import postgres
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.services import running
from fleetlore.errors import StartError
from tests.serving.usage import ask

only_as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root changes user")


@pytest.fixture
def unshare_blocked(monkeypatch, tmp_path):
    (tmp_path / "unshare").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


@pytest.fixture
def own_cache(monkeypatch, scratch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(scratch / "cache"))


def test_secret_key_is_private_and_the_same_for_all_who_ask_at_once(folder):
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: folder.secret_key(), range(8)))

    assert keys == {folder.secret_key()}
    assert [file.stat().st_mode & 0o777 for file in (folder.path / "keys").iterdir()] == [0o600]


def test_two_first_starts_share_one_download_and_show_its_progress(scratch, own_cache, capfd):
    def start(name):
        folder = DataFolder(scratch / name)
        with running(folder):
            return ask(folder, "SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'")

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(start, ["one", "two"])) == [1, 1]
    progress = capfd.readouterr().err
    assert progress.count("Looking up postgresql") == 1
    assert "5 of" in progress

    start("one")
    assert capfd.readouterr().err == ""


def test_interrupted_initdb_is_done_again(folder):
    draft = folder.postgres / "cluster.draft"
    draft.mkdir(parents=True)
    (draft / "PG_VERSION").write_text("18\n")

    with running(folder):
        assert ask(folder, "SELECT lower('ÉΩ')") == "éω"


def test_folder_keeps_its_version_and_ignores_a_recycled_process_id(folder, monkeypatch):
    with running(folder):
        version = ask(folder, "SHOW server_version")
        pid_file = folder.postgres / "cluster" / "postmaster.pid"
        _, rest = pid_file.read_text().split("\n", 1)
    pid_file.write_text(f"1\n{rest}")
    monkeypatch.setattr(postgres, "VERSION_FOR_NEW_FOLDERS", "99")

    with running(folder):
        assert ask(folder, "SHOW server_version") == version


def test_values_never_reach_the_database_log(folder):
    with running(folder), pytest.raises(psycopg.DataError, match="zircon-77"):
        ask(folder, "SELECT 'zircon-77'::integer")

    log = (folder.path / "logs" / "postgres.log").read_text()
    assert "ready to accept connections" in log
    assert "zircon-77" not in log


def test_failed_start_quotes_the_log(folder):
    with running(folder):
        (folder.postgres / "cluster" / "postgresql.conf").write_text("no_such_setting = 1\n")

    with pytest.raises(StartError, match="no_such_setting"), running(folder):
        pass


def test_socket_folder_that_leads_elsewhere_is_refused(folder, tmp_path):
    folder.sockets.symlink_to(tmp_path)
    try:
        with pytest.raises(StartError, match="a folder of your own"), running(folder):
            pass
    finally:
        folder.sockets.unlink()


@only_as_root
def test_root_drops_to_nobody_where_unshare_is_blocked(folder, own_cache, unshare_blocked):
    for _ in ("first start", "restart"):
        with running(folder):
            assert ask(folder, "SELECT 1") == 1
            assert folder.database_socket.stat().st_uid == pwd.getpwnam("nobody").pw_uid


@only_as_root
def test_folder_that_nobody_cannot_reach_is_named(folder, own_cache, unshare_blocked):
    hidden = DataFolder(folder.path / "hidden")

    with pytest.raises(StartError, match=f"cannot reach {hidden.path}"), running(hidden):
        pass
    assert folder.path.stat().st_mode & 0o077 == 0
