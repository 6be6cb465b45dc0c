"""The TypeScript packages, packed and installed as a user would: `./run test tests/node`."""

import shutil

import pytest

from tests.live.conftest import server, tenant  # noqa: F401
from tests.node.tools import HERE, ROOT, node, npm


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """What a build needs of a fresh clone."""
    copy = tmp_path_factory.mktemp("checkout")
    built = shutil.ignore_patterns("node_modules", "dist", "generated", "*.tgz")
    shutil.copytree(ROOT / "sdk", copy / "sdk", ignore=built)
    schema = "tests/promises/released/openapi.json"
    (copy / schema).parent.mkdir(parents=True)
    shutil.copy(ROOT / schema, copy / schema)
    return copy


@pytest.fixture(scope="session")
def project(checkout, tmp_path_factory):
    """An empty project, with the packed client and the tools that check it."""
    source, project = checkout / "sdk/typescript", tmp_path_factory.mktemp("project")
    npm(source, "install")
    npm(source, "pack")
    (packed,) = source.glob("*.tgz")
    (project / "package.json").write_text("{}")
    npm(project, "install", packed)
    assert [each.name for each in project.glob("node_modules/[!.]*")] == ["@fleetlore"]
    node(project, "--input-type=module", "--eval", 'import "@fleetlore/client"')

    shutil.copy(HERE / "package.json", project)
    npm(project, "install", packed)
    shutil.copytree(HERE / "client", project, dirs_exist_ok=True)
    return project
