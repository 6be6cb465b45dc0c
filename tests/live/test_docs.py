import re
import runpy
from pathlib import Path

import pytest

pytest_plugins = ["tests.sdk.fixtures"]

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page",
    [
        "docs/sdk.md",
        "docs/frameworks.md",
        "docs/heartbeats.md",
        "docs/mcp.md",
        "docs/caura.md",
        "docs/users.md",
        "sdk/README.md",
    ],
)
def test_a_pages_samples_run_and_print_what_they_say(
    page, server, backend, backend_key, hire, monkeypatch, capsys
):
    monkeypatch.setenv("FLEETLORE_URL", server.url)
    monkeypatch.setenv("FLEETLORE_API_KEY", hire().key)
    monkeypatch.setenv("TENANT_KEY", backend_key)
    monkeypatch.setenv("TENANT", backend.whoami().tenant_id)
    samples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    names = {"__name__": __name__}

    assert samples
    for sample in samples:
        exec(compile(sample, page, "exec"), names)
        printed = capsys.readouterr().out
        for promised in re.findall(r"print\(.*\)  # (.*)", sample):
            assert promised in printed


def test_the_example_shares_a_lesson_and_tidies_up(
    server, backend_key, backend, monkeypatch, capsys
):
    monkeypatch.setenv("FLEETLORE_URL", server.url)
    monkeypatch.setenv("FLEETLORE_API_KEY", backend_key)
    before = backend.agents.list(), backend.memories.count()

    runpy.run_path(str(ROOT / "examples/two_agents.py"), run_name="__main__")

    first, second = capsys.readouterr().out.split("Once the scout replaces")
    assert "ask «EMAIL»" in first
    assert "It helped" in first
    assert "proxy" not in first + second
    assert "by themselves" in second
    assert "cold cache" not in second
    assert (backend.agents.list(), backend.memories.count()) == before
