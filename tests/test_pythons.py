"""The cheap half of `.ci/pythons`, which resolves the pins on real interpreters."""

import runpy
import tomllib
from importlib.metadata import distributions
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ACCEPTED = runpy.run_path(str(ROOT / "run"))["SUPPORTED_PYTHONS"]


def test_run_accepts_the_pythons_that_the_project_does():
    required = SpecifierSet(PROJECT["requires-python"])

    assert set(required.filter(f"3.{minor}" for minor in range(30))) == set(ACCEPTED)


def test_every_installed_package_accepts_them_from_their_first_release():
    required = {d.name: d.metadata.get("Requires-Python") or "" for d in distributions()}

    assert "soupsieve" in required
    for python in map(Version, ACCEPTED):
        assert [name for name, spec in required.items() if python not in SpecifierSet(spec)] == []
