import os
import re
import signal
import subprocess
from pathlib import Path

from tests.serving.server import PATIENCE_SECONDS, environment, free_port

ROOT = Path(__file__).parents[2]


def test_the_quick_start_ends_with_one_agent_finding_what_another_wrote(tmp_path):
    quick_start = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    port = free_port()
    script = quick_start.replace("./run serve", f"{ROOT}/run serve --port {port}")
    script = script.replace(":8000", f":{port}") + "\nkill $!; wait"

    with subprocess.Popen(
        ["sh", "-e", "-c", script],
        cwd=tmp_path,
        env=environment({}),
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as shell:
        try:
            output = shell.communicate(timeout=PATIENCE_SECONDS)[0]
        finally:
            if shell.returncode != 0:
                os.killpg(shell.pid, signal.SIGTERM)

    found = output[output.index('"items"') :]
    assert '"agent_id": "alice"' in found
    assert "Staging deploys fail" in found
    assert "«EMAIL»" in found
