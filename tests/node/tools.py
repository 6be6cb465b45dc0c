"""Node from conda-forge, so that these tests need none on the machine."""

import functools
import os
import re
import subprocess
from pathlib import Path

from fleetlore.embedded.programs import installed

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


def samples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found
