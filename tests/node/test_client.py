import re

from tests.node.tools import HERE, ROOT, node, run, samples

PAGES = {"docs.ts": "docs/typescript.md", "readme.ts": "sdk/typescript/README.md"}


def test_the_client_and_its_ai_sdk_adapters_work_against_a_server(project, server, tenant):
    tests = sorted(project.glob("*.test.ts"))

    assert tests
    node(project, "--test", *tests, FLEETLORE_URL=server.url, TENANT_KEY=tenant.key)


def test_the_pages_samples_and_these_tests_are_well_typed_and_print_what_they_say(
    project, server, tenant
):
    for name, page in PAGES.items():
        source = "\n".join(samples(page, "ts"))
        (project / name).write_text(source)
        keys = {"FLEETLORE_API_KEY": tenant.provision(name, name).key, "TENANT_KEY": tenant.key}
        printed = node(project, name, FLEETLORE_URL=server.url, **keys)
        for promised in re.findall(r"console\.log\(.*\); // (.*)", source):
            assert promised in printed

    run(project, "node_modules/.bin/tsc")


def test_the_linter_and_the_formatter_find_nothing(project):
    linter = project / "node_modules/.bin/oxlint"
    run(ROOT, linter, "--config", HERE / "oxlintrc.json", "--deny-warnings", "sdk", HERE)
    formatter = project / "node_modules/.bin/prettier"
    run(ROOT, formatter, "--check", "--print-width=100", "{sdk,tests/node}/**/*.{ts,js}")
