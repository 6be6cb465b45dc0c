import subprocess
import sys
from pathlib import Path

import fleetlore_client

# Strict mode reports an ignore that is not needed, so each one asserts an error.
USAGE = """
from collections.abc import AsyncIterator, Iterator
from typing import assert_type

from fleetlore_client import AsyncFleetlore, Fleetlore, results

def blocking(client: Fleetlore) -> None:
    assert_type(client.remember("a", weight=0.5), results.Memory)
    assert_type(client.as_agent("bob").search("a")[0].content, str)
    assert_type(client.agent_keys.rotate("id"), results.IssuedKey)
    assert_type(client.memories.list(run_id="r"), Iterator[results.Memory])
    client.remember("a", wieght=0.5)  # type: ignore[call-arg]
    client.remember("a", visibility="public")  # type: ignore[arg-type]
    client.memories.get()  # type: ignore[call-arg]

async def awaited(client: AsyncFleetlore) -> None:
    assert_type(await client.recall("a", top_k=3), results.Recall)
    assert_type(await client.as_agent("bob").agents.list(), list[results.Agent])
    assert_type(client.memories.list(), AsyncIterator[results.Memory])
    client.whoami()  # type: ignore[unused-coroutine]
"""


def test_mypy_sees_the_arguments_and_results_of_both_clients(tmp_path):
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nstrict = True\nmypy_path = {Path(fleetlore_client.__file__).parents[1]}\n"
        # httpx's command line would draw in rich and click, which take long to check.
        "[mypy-httpx._main]\nfollow_imports = skip\n"
    )

    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "-c", USAGE], cwd=tmp_path, capture_output=True, text=True
    )

    assert checked.returncode == 0, checked.stdout + checked.stderr
