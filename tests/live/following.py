"""Follows a page of the manual as a reader would, and checks what each sample prints.

As a script it follows the tutorials that it is given, with only the SDK's dependencies.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

_SAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.M)
_PATIENCE_SECONDS = 120


def samples(text):
    """Each has its language, its code, and the lines that the page shows as its result."""
    return _SAMPLE.findall(text)


def assert_shows(printed, shown):
    """The lines come in that order, though others may lie between. An ellipsis is any text."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        assert any(re.fullmatch(pattern, each) for each in lines), f"No {line!r} in:\n{printed}"


def run_python(code, shown, names):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile(code, "sample", "exec"), names)
    printed = output.getvalue()
    assert_shows(printed, shown)
    for promised in re.findall(r"print\(.*\)  # (.*)", code):
        assert re.search(rf"(?<![\w.]){re.escape(promised)}(?!\w)", printed), (promised, printed)
    return printed


def run_shell(code, shown, folder):
    """Its variables stay set, as in one terminal."""
    script = f"set -aeo pipefail\n{code}\nenv -0 > .variables"
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{code}\n{done.stdout}"
    assert_shows(done.stdout, shown)
    variables = (folder / ".variables").read_text().rstrip("\0").split("\0")
    os.environ.update(variable.split("=", 1) for variable in variables)
    return done.stdout


def read_on():
    """A reader takes longer over the next paragraph than the server over its jobs."""
    url, key = f"{os.environ['FLEETLORE_URL']}/api/v1/jobs", os.environ["TENANT_KEY"]
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while any(
        job["kind"] == "settle_memories"
        for job in httpx.get(url, headers={"X-API-Key": key}).raise_for_status().json()
    ):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def follow_tutorial(page, folder):
    """It changes this process's environment, and takes `folder` for the reader's home."""
    os.environ["HOME"], names = str(folder), {}
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        os.environ.pop(variable, None)
    for language, code, shown in samples(page.read_text()):
        is_shell = language == "sh"
        print(run_shell(code, shown, folder) if is_shell else run_python(code, shown, names))
        read_on()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as home:
            follow_tutorial(Path(name), Path(home))
