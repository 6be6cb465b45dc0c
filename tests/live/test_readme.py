import json
import os
import re
import signal
import subprocess
from pathlib import Path

from tests.serving.server import PATIENCE_SECONDS, environment, free_port

ROOT = Path(__file__).parents[2]
# The rules see no conflict between these two, so only the entailment model can rule on them.
A_CHANGED_FACT = """
post $ALICE /memories '{"content": "Order 50671 is awaiting payment."}' > /dev/null
post $ALICE /memories '{"content": "Order 50671 has been paid in full."}' > /dev/null
get() { curl -sS $API$1 -H "X-API-Key: $TENANT"; }
while get /jobs | grep -q settle_memories; do sleep 0.2; done
get /rulings > rulings.json
"""


def test_the_quick_start_works_with_the_default_models(tmp_path):
    quick_start = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    port = free_port()
    script = quick_start.replace("./run serve", f"{ROOT}/run serve --port {port}")
    script = script.replace(":8000", f":{port}") + A_CHANGED_FACT + "kill $!; wait"
    defaults = environment({})
    del defaults["ENTAILMENT_MODEL"]

    with subprocess.Popen(
        ["sh", "-e", "-c", script],
        cwd=tmp_path,
        env=defaults,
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
    rulings = json.loads((tmp_path / "rulings.json").read_text())["items"]
    assert [ruling["judge"] for ruling in rulings] == ["model"]
