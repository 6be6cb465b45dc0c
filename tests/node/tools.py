"""Node from conda-forge, so that these tests need none on the machine."""

import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from fleetlore.embedded.programs import cached, installed

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@functools.cache
def search_path():
    return f"{installed('node-24.16', ['nodejs 24.16.*'])}{os.pathsep}{os.environ['PATH']}"


def run(folder, *command, **variables):
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"PATH": search_path()} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def node(folder, *arguments, **variables):
    return run(folder, "node", *arguments, **variables)


def npm(folder, *arguments):
    return run(folder, "npm", *arguments, "--no-audit", "--no-fund", "--prefer-offline")


def installed_openclaw():
    """It is most of a gigabyte, so it is kept in the cache."""
    manifest = HERE / "openclaw/package.json"

    def install(folder, _lock):
        folder.mkdir()
        shutil.copy(manifest, folder)
        npm(folder, "install", "--ignore-scripts")

    return cached(
        f"openclaw-{json.loads(manifest.read_text())['dependencies']['openclaw']}", install
    )


def samples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found
