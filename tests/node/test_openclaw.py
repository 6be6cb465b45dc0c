import shutil

import pytest

from tests.node.tools import HERE, installed_openclaw, node, npm, run, samples


@pytest.fixture(scope="module")
def folder(checkout, project):
    """These tests in the clone, beside the packed plugin, the real OpenClaw and the tools."""
    npm(checkout / "sdk/openclaw", "install")
    npm(checkout / "sdk/openclaw", "pack")
    (checkout / "node_modules").mkdir()
    (checkout / "node_modules/openclaw").symlink_to(installed_openclaw() / "node_modules/openclaw")
    for scope in ("@fleetlore", "@types"):
        (checkout / "node_modules" / scope).symlink_to(project / "node_modules" / scope)
    return shutil.copytree(HERE / "openclaw", checkout / "tests/node/openclaw")


def test_the_plugin_is_well_typed_against_openclaws_own_types(folder, project):
    run(folder, project / "node_modules/.bin/tsc")


def test_the_plugin_works_in_the_real_openclaw(folder, checkout, server, tenant):
    (packed,) = checkout.glob("sdk/openclaw/*.tgz")
    (config,) = samples("docs/openclaw.md", "json")

    node(
        folder,
        "--test",
        "parts.test.ts",
        "gateway.test.ts",
        FLEETLORE_URL=server.url,
        TENANT_KEY=tenant.key,
        OPENCLAW_FOLDER=str(installed_openclaw()),
        PACKED_PLUGIN=str(packed),
        DOCUMENTED_CONFIG=config,
    )
