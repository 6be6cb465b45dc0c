"""Commands that are run with no data folder, or the wrong one."""

import shlex
import subprocess

import pytest
from click.testing import CliRunner

from fleetlore.cli import main
from tests import settings
from tests.serving.server import FLEETLORE, environment
from tests.serving.usage import MANAGE

NEED_DATA = [
    "manage changepassword dana@example.com",
    "manage dbshell",
    "manage fetch_name_model",
    "manage invite_operator",
    "manage migrate --check",
    "manage replace_operator_key",
    "migrate --status",
    "doctor",
    "doctor --only data",
    "reembed",
    "backup file.zip",
    "restore file.zip",
    "restore file.zip --check",
    "compact",
    "rebuild",
]


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Runs a command line, which must fail with a message and leave nothing behind."""
    (tmp_path / "file.zip").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", environment({}))

    def refusal(line, **variables):
        before = set(tmp_path.rglob("*"))
        result = CliRunner().invoke(main, shlex.split(line), env=variables, catch_exceptions=False)
        assert result.exit_code == 1, result.output
        assert set(tmp_path.rglob("*")) == before
        return result.output

    return refusal


@pytest.mark.parametrize("option", ["", "--data-dir=mistyped", "--data-dir ."])
@pytest.mark.parametrize("line", NEED_DATA)
def test_a_command_that_needs_data_names_the_option(refusal, line, option):
    assert "--data-dir" in refusal(f"{line} {option}")


def test_manage_begins_no_folder_that_nobody_named(refusal):
    assert "--data-dir" in refusal("manage migrate")


@pytest.mark.parametrize("line", ["manage dbshell", "doctor", "compact"])
def test_no_database_is_made_for_a_server_that_has_one_elsewhere(refusal, tmp_path, line):
    (tmp_path / "data/keys").mkdir(parents=True)
    (tmp_path / "data/keys/secret_key").write_text("secret")

    assert "set DATABASE_URL" in refusal(f"{line} --data-dir=data")


@pytest.mark.parametrize("line", ["serve", "migrate", "manage migrate", "doctor --only models"])
def test_a_database_in_use_gets_no_second_secret_key(refusal, tenants, line):
    said = refusal(f"{line} --data-dir=mistyped", DATABASE_URL=settings.folder.database_url)

    assert "belongs to a server whose secret key is not in" in said


def test_a_database_that_is_away_is_named(refusal, tmp_path):
    said = refusal("migrate", DATABASE_URL=f"postgres://nobody@:5432/{tmp_path}/fleetlore")

    assert "Cannot use the database in DATABASE_URL" in said


def test_production_does_not_fall_back_on_the_default_folder(refusal):
    assert "Set FLEETLORE_DATA_DIR" in refusal("migrate", FLEETLORE_PRODUCTION="1")


@pytest.mark.parametrize(
    ("command", "said"),
    [([*MANAGE, "check"], "no issues"), ([*FLEETLORE, "doctor", "--only=models"], "ok   Embedder")],
    ids=["check", "doctor"],
)
def test_settings_can_be_tried_before_the_first_start(tmp_path, command, said):
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment({}), text=True)

    assert said in printed
    assert list(tmp_path.iterdir()) == []
