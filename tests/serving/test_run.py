"""The `run` script, in a checkout whose virtualenv only reports what it is asked to do."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.serving.usage import ROOT

REPORTING_PYTHON = """#!/bin/sh
case "$*" in
  *"pip install"*) echo "$*" >> installs; eval "$PIP_ENDING" ;;
  *zensical*) echo built >> manuals ;;
  *) echo "$PPID $PWD $*" ;;
esac
"""


@pytest.fixture
def checkout(tmp_path):
    checkout = tmp_path / "checkout"
    python = checkout / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(REPORTING_PYTHON)
    python.chmod(0o755)
    (checkout / "sdk").mkdir()
    for name in ("run", "pyproject.toml", "sdk/pyproject.toml", "constraints.txt", "zensical.toml"):
        shutil.copy(ROOT / name, checkout / name)
    return checkout


def run(checkout, *arguments):
    command = [sys.executable, checkout / "run", *arguments]
    return subprocess.run(command, cwd=checkout.parent, capture_output=True, text=True)


def installs(checkout):
    return [line.split(" -e ")[1] for line in (checkout / "installs").read_text().splitlines()]


def test_command_replaces_the_script_and_keeps_the_directory(checkout):
    output = run(checkout, "serve", "--data-dir", "here").stdout

    assert output == f"{os.getpid()} {checkout.parent} -P -m fleetlore serve --data-dir here\n"


def test_dev_extras_are_installed_only_when_needed(checkout):
    for command in ("serve", "manage", "test", "serve", "bench"):
        run(checkout, command)

    assert installs(checkout) == [".[manual]", ".[dev]"]


def test_changed_constraints_are_installed(checkout):
    run(checkout, "serve")
    (checkout / "constraints.txt").write_text("click==8.2.0\n")
    run(checkout, "serve")

    assert installs(checkout) == [".[manual]", ".[manual]"]


def test_the_manual_is_built_for_a_server_when_a_page_has_changed(checkout):
    (checkout / "docs").mkdir()
    for text in ("One", "One", "Two"):
        (checkout / "docs/index.md").write_text(text)
        run(checkout, "serve")

    assert (checkout / "manuals").read_text().split() == ["built", "built"]


def test_runs_at_the_same_time_install_once(checkout):
    with ThreadPoolExecutor(4) as pool:
        statuses = {done.returncode for done in pool.map(run, [checkout] * 4, ["serve"] * 4)}

    assert statuses == {0}
    assert installs(checkout) == [".[manual]"]


@pytest.mark.parametrize(
    ("ending", "retry"), [("exit 1", ""), ("kill -9 $$", " --ignore-installed")]
)
def test_unfinished_install_is_done_again(checkout, monkeypatch, ending, retry):
    monkeypatch.setenv("PIP_ENDING", ending)
    assert "Could not install" in run(checkout, "serve").stderr

    monkeypatch.delenv("PIP_ENDING")
    assert run(checkout, "serve").returncode == 0
    assert installs(checkout) == [".[manual]", f".[manual]{retry}"]


def test_whole_suite_is_found_from_another_directory(checkout):
    assert f"{checkout}/tests -q" in run(checkout, "test", "-q").stdout
    assert f"{checkout}/tests" not in run(checkout, "test", "checkout/run::a_test").stdout
