import re
import subprocess
import sys
from pathlib import Path

import pytest

from console import navigation
from console.routes import PAGES

ROOT = Path(__file__).parents[1]
SITE = ROOT / "fleetlore/site/docs"


@pytest.mark.parametrize(
    ("link", "status"), [("other.md#here", 0), ("missing.md", 1), ("other.md#missing", 1)]
)
def test_a_broken_link_fails_the_build(tmp_path, link, status):
    config = (ROOT / "zensical.toml").read_text()
    (tmp_path / "zensical.toml").write_text(re.sub(r"(?ms)^nav = .*?^]", "", config))
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/index.md").write_text(f"# Start\n\n[On]({link})\n")
    (tmp_path / "docs/other.md").write_text("# Other\n\n## Here\n")

    build = [sys.executable, "-m", "zensical", "build", "--strict"]
    assert subprocess.run(build, cwd=tmp_path, capture_output=True).returncode == status


def test_every_page_is_in_the_menu_and_loads_nothing_from_another_host():
    pages = {str(page.relative_to(ROOT / "docs")) for page in (ROOT / "docs").rglob("*.md")}
    built = "".join(page.read_text() for page in SITE.rglob("*.html"))

    assert set(re.findall(r'"([^"]+\.md)"', (ROOT / "zensical.toml").read_text())) == pages
    assert (
        re.findall(r"<(?:script|link|img)\b[^>]*(?:src|href)=\"(?:https?:)?//[^>]*>", built) == []
    )


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md", "bench/pairs/README.md"])
def test_the_links_from_outside_the_manual_lead_somewhere(name):
    file = ROOT / name

    for path, anchor in re.findall(r"]\((?!https?:)([^)#]+)#?([^)]*)\)", file.read_text()):
        target = (file.parent / path).resolve()
        assert target.exists(), path
        if anchor:
            folder = SITE / target.relative_to(ROOT / "docs").with_suffix("")
            page = (SITE if target.stem == "index" else folder) / "index.html"
            assert f'id="{anchor}"' in page.read_text(), f"{path}#{anchor}"


def test_each_part_of_the_console_has_a_guide():
    items = [item for group in navigation.IN_A_TENANT.values() for item in group]

    assert {item.page for item in items + navigation.FOR_OPERATORS} <= set(navigation.GUIDES)
    assert set(navigation.GUIDES) <= set(PAGES)
