import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import click
import django

ROOT = Path(__file__).parents[2]
PAGES = ["api", "cli", "export_format", "limits", "mcp_tools", "sdk", "settings", "tenant_settings"]
_NOTICE = "<!-- Generated from the code by tools/reference/{}.py: run ./run docs. -->\n\n"


@click.command()
@click.option("--check", is_flag=True, help="Write no page, and fail if one is out of date.")
def main(check: bool) -> None:
    """Generate the reference, then build the manual. A broken link fails the build."""
    with tempfile.TemporaryDirectory() as unused_folder:
        # The pages show defaults, so none of this shell's settings may count.
        os.environ.clear()
        os.environ.update(
            DJANGO_SETTINGS_MODULE="fleetlore.settings", FLEETLORE_DATA_DIR=unused_folder
        )
        django.setup()
        texts = {name: import_module(f"tools.reference.{name}").page() for name in PAGES}
    for name, text in texts.items():
        file = ROOT / "docs" / "reference" / f"{name.replace('_', '-')}.md"
        whole = f"{_NOTICE.format(name)}{text.strip()}\n"
        if not check:
            file.write_text(whole, encoding="utf-8")
        elif not file.exists() or file.read_text(encoding="utf-8") != whole:
            raise click.ClickException(f"{file.relative_to(ROOT)} is out of date: run ./run docs.")
    build = [sys.executable, "-P", "-m", "zensical", "build", "--clean", "--strict"]
    sys.exit(subprocess.call(build, cwd=ROOT))


main(prog_name="./run docs")
