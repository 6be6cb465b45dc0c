import os
import re
import subprocess
from pathlib import Path
from unittest.mock import patch

from tests.live.following import run_shell, samples
from tests.serving.server import environment, free_port

ROOT = Path(__file__).parents[2]


def test_the_quick_start_works_with_default_settings(tmp_path):
    (_, start, _), (_, use, shown), *_ = samples((ROOT / "README.md").read_text())
    port, defaults = free_port(), environment({})
    del defaults["ENTAILMENT_MODEL"]
    (tmp_path / "run").symlink_to(ROOT / "run")
    command = [*start.split(), f"--port={port}"]

    with subprocess.Popen(
        command, cwd=tmp_path, env=defaults, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            printed = "".join(iter(lambda: _unless_ready(server.stdout.readline()), ""))
            key = re.search(r"fl_tenant_\w+", printed)[0]
            with patch.dict(os.environ, FLEETLORE_URL=f"http://127.0.0.1:{port}"):
                run_shell(use.replace("fl_tenant_…", key), shown, tmp_path)
        finally:
            server.terminate()
    assert "«EMAIL»" in shown


def _unless_ready(line):
    return "" if "ready at" in line else line
