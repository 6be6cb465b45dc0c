import subprocess

import pytest

from fleetlore.embedded.services import running
from tests.serving.server import environment, eventually
from tests.serving.usage import MANAGE, ask, manage


def test_command_gets_the_services_for_as_long_as_it_runs(folder):
    manage(folder.path, "migrate")

    assert "tenants_tenant" in manage(folder.path, "dbshell", "--", "-c", r"\dt")
    assert not folder.sockets.exists()


@pytest.mark.parametrize("arguments", [["check"], ["help"], ["migrate", "--help"]], ids=" ".join)
def test_command_without_a_database_starts_and_downloads_nothing(folder, tmp_path, arguments):
    assert manage(folder.path, *arguments, XDG_CACHE_HOME=tmp_path)

    assert not folder.postgres.exists()
    assert not (tmp_path / "fleetlore").exists()


def test_services_last_until_the_last_command_is_done(folder, tmp_path):
    errors = tmp_path / "errors"
    with running(folder):
        folder.secret_key()

    def open_shell():
        with errors.open("a") as stderr:
            shell = subprocess.Popen(
                [*MANAGE, "shell", "--no-imports", "-c", "print('open', flush=True); input()"],
                env=environment({"FLEETLORE_DATA_DIR": folder.path}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        assert shell.stdout.readline() == b"open\n", errors.read_text()
        return shell

    with open_shell() as first, open_shell() as second:
        first.stdin.write(b"\n")
        first.stdin.flush()
        eventually(lambda: "until other commands are done" in errors.read_text())

        assert ask(folder, "SELECT 1") == 1
        second.communicate(b"\n")

    assert (first.returncode, second.returncode) == (0, 0)
    assert not folder.sockets.exists()


def test_a_folder_that_was_never_migrated_is_named(folder):
    with running(folder):
        folder.secret_key()
        command = [*MANAGE, "changepassword", "dana@example.com", "--data-dir", folder.path]
        done = subprocess.run(command, env=environment({}), capture_output=True, text=True)

    assert done.returncode == 1
    assert f"The database of {folder.path} lacks a table" in done.stderr
    assert "Traceback" not in done.stderr
