import os
import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest

from console import navigation
from fleetlore.api_groups import GROUPS
from tests.live.conftest import OPERATOR_KEY
from tests.live.following import assert_shows, follow_tutorial, read_on, run_python, samples

pytest_plugins = ["tests.sdk.fixtures"]

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
GUIDES = [
    page
    for page in [*sorted(DOCS.glob("*.md")), ROOT / "sdk/README.md"]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", sorted(DOCS.glob("tutorials/*.md")), ids=lambda page: page.stem)
def test_a_tutorial_runs_and_shows_what_it_says(page, server, tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    with patch.dict(os.environ, PATH=path, FLEETLORE_URL=server.url, ADMIN_API_KEY=OPERATOR_KEY):
        follow_tutorial(page, tmp_path)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guides_samples_run_and_print_what_they_say(page, server, tenant, monkeypatch):
    monkeypatch.setenv("FLEETLORE_URL", server.url)
    monkeypatch.setenv("FLEETLORE_API_KEY", tenant.provision("alice", "ops").key)
    monkeypatch.setenv("TENANT_KEY", tenant.key)
    monkeypatch.setenv("TENANT", tenant.tenant_id)
    beginning = (DOCS / "sdk.md").read_text().partition("## Samples in this manual")[2]
    names = {"__name__": __name__}

    for language, code, shown in [samples(beginning)[0], *samples(page.read_text())]:
        if language == "python":
            run_python(code, shown, names)
            read_on()


@pytest.mark.parametrize("shown", ["two\none", "on", "one\nthree"])
def test_a_result_that_differs_from_the_page_is_noticed(shown):
    assert_shows("one\n  two  words", "o…\ntwo words")
    with pytest.raises(AssertionError):
        assert_shows("one\ntwo", shown)


def test_the_server_serves_the_manual_with_its_search_and_each_page_that_is_linked_to(server):
    linked = {*navigation.GUIDES.values(), *(group.page for group in GROUPS)}

    with httpx.Client(base_url=server.url, follow_redirects=True) as browser:
        assert "Install it" in browser.get("/docs").text
        assert "keystone" in browser.get("/docs/search.json").text
        assert [page for page in linked if not browser.get(f"/docs/{page}/").is_success] == []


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
