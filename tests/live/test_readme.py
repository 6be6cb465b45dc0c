import os
import re
import subprocess
from itertools import takewhile
from pathlib import Path
from unittest.mock import patch

from tests.api import Api, ok
from tests.live.following import read_on, run_shell, samples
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
            printed = "".join(takewhile(lambda line: "ready at" not in line, server.stdout))
            tenant = Api(re.search(r"fl_tenant_\w+", printed)[0], f"http://127.0.0.1:{port}")
            with patch.dict(
                os.environ, FLEETLORE_URL=f"http://127.0.0.1:{port}", TENANT_KEY=tenant.key
            ):
                found = run_shell(use.replace("fl_tenant_…", tenant.key), shown, tmp_path)
                # The rules see no conflict here, so only the entailment model can rule on it.
                for state in ("is awaiting payment", "has been paid in full"):
                    tenant.write(f"Order 50671 {state}.", agent_id="alice")
                read_on()
            rulings = ok(tenant.get("/rulings"))["items"]
        finally:
            server.terminate()

    assert "«EMAIL»" in found
    assert [ruling["judge"] for ruling in rulings] == ["model"]
