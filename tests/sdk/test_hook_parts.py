import json
import socket
import subprocess
import sys

import pytest

from fleetlore_cli.hooks import fixes, spool
from fleetlore_cli.hooks.masking import MAX_CHARACTERS, masked
from tests.governance.redaction.test_credentials import FORMS
from tests.live.laptop import Laptop


def test_a_hook_masks_the_credentials_that_the_server_masks():
    cases = [case for family in FORMS.values() for case in family]

    assert [
        form
        for form, value in cases
        if masked(form.format(value)) != form.format("«SECRET»").strip()
    ] == []


def test_shortening_leaves_no_half_of_a_key():
    key = "ghp_" + "a1B2c3D4e" * 4
    text = "x" * (MAX_CHARACTERS * 2 // 3 - 15) + f" {key} " + f"password={key}\n" * 500

    assert "a1B2" not in masked(text)


@pytest.mark.parametrize(
    ("commands", "remedy"),
    [
        (["!make", "git status", "!make x", "make clean", "!make", "make"], ["Ran `make clean`."]),
        (["!npm ci", "sudo npm ci --omit dev"], ["Ran `sudo npm ci --omit dev`."]),
        (["!make", "cat a > b", "make 2>&1"], ["Ran `cat a > b`."]),
        (["!make", "make"], []),
        (["!make", "npm ci in /b", "npm i in /a/web", "make"], ["Ran `npm i`."]),
        (["!make", "make in /b"], None),
        (["!make", "make", "make"], None),
        (["!pytest", "pytest tests/a.py"], None),
        (["!pytest", "pytest --help"], None),
        (["!grep a b", "touch b", "grep a b"], None),
    ],
)
def test_only_the_same_task_working_later_is_a_fix(commands, remedy):
    steps = []
    for command in commands:
        text, _, folder = command.lstrip("!").partition(" in ")
        fix = fixes.follow(steps, fixes.command_step(folder or "/a", text, command[0] == "!", ""))

    assert (fix and fix.remedy()) == remedy


@pytest.mark.parametrize(("limit", "value"), [("MAX_ITEMS", 2), ("MAX_BYTES", 2500)])
def test_a_full_spool_drops_its_oldest(tmp_path, monkeypatch, limit, value):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(spool, limit, value)
    for name in "abc":
        spool.add("codex", {"path": name, "body": {"text": "x" * 1000}, "folders": []})

    assert [json.loads(path.read_text())["path"] for path in spool.waiting("codex")] == ["b", "c"]


def test_a_hook_outlives_a_silent_server_and_imports_nothing_heavy(tmp_path):
    laptop = Laptop(tmp_path)
    (state := tmp_path / ".fleetlore-client" / "codex").mkdir(parents=True)
    (state / "heartbeat").touch()
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(tmp_path)}
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        connections = {"codex": {"url": url, "key": "k", "fleet": None, "wait_ms": 260}}
        config = {"connections": connections, "folders": [str(tmp_path)]}
        (state.parent / "config.json").write_text(json.dumps(config))
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "fleetlore_cli", "hook", "codex"],
            input=json.dumps(event | {"prompt": "Why?"}),
            env=laptop.variables,
            capture_output=True,
            text=True,
            check=True,
        )

    assert (done.stdout, "no answer in time" in (state / "log").read_text()) == ("", True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"regex", "click", "httpx", "yaml", "fleetlore_client"} == {"regex"}
