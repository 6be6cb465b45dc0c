import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from typing import Any

import click

from bench.server import serving
from bench.timing import Timings

_LOG = "INFO step 12 of 80 took 31 ms: GET https://ci.example.com/api/jobs?page=2\n" * 150
_SECRETS = "I ran `curl -u bot:Hunter2-x9 https://ci.example.com` with API_TOKEN=a1B2c3D4e5F6g7H8."


def _events(number: int) -> dict[str, dict[str, Any]]:
    question = f"Why do deploys of service-{number} fail on a cold cache?"
    call = {"tool_name": "Bash", "tool_input": {"command": f"make deploy-{number}"}}
    return {
        "start": {"hook_event_name": "SessionStart"},
        "prompt": {"hook_event_name": "UserPromptSubmit", "prompt": question},
        "prompt, with credentials and an 11 kB log": {
            "hook_event_name": "UserPromptSubmit",
            "session_id": f"long-{number}",
            "prompt": f"{question} {_SECRETS}\n{_LOG}",
        },
        "failed command": {
            "hook_event_name": "PostToolUseFailure",
            "error": f"Exit code 1\n{_LOG}Error: the cache is cold",
            **call,
        },
        "command": {"hook_event_name": "PostToolUse", "tool_response": {}, **call},
        "end of a turn": {"hook_event_name": "Stop", "last_assistant_message": _SECRETS},
    }


def _children_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


@click.command()
@click.option("--rounds", default=20)
def hooks(rounds: int) -> None:
    """How long an agent waits for `fleetlore hook`, from the process's start to its exit."""
    with serving() as server, tempfile.TemporaryDirectory() as home:
        variables = {"HOME": home, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}

        def run(*arguments: str, given: str = "") -> str:
            command = [sys.executable, "-P", "-m", "fleetlore_cli", *arguments]
            return subprocess.check_output(command, env=variables, input=given, text=True)

        agent = server.agent("hooks")
        fact = "Deploys of service-{} fail on a cold cache, so warm it first."
        agent.load([{"content": fact.format(number)} for number in range(500)])
        agent.settle()
        url = f"--url=http://127.0.0.1:{server.port}"
        run("connect", "claude-code", "--install", url, f"--key={agent.key}")
        run("folders", "approve", home)
        timings: defaultdict[str, Timings] = defaultdict(Timings)
        processor: defaultdict[str, Timings] = defaultdict(Timings)
        answered: Counter[str] = Counter()
        for number in range(rounds):
            for name, event in _events(number).items():
                given = json.dumps({"session_id": f"s-{number}", "cwd": home, **event})
                used = _children_ms()
                with timings[name].measure():
                    answered[name] += bool(run("hook", "claude-code", given=given))
                processor[name].milliseconds.append(_children_ms() - used)
                # As an agent would, which leaves the delivery time to finish.
                time.sleep(1)
        run("connect", "claude-code", "--remove")
    for name, timing in timings.items():
        click.echo(f"{name}: {timing}; of CPU, {processor[name]}; {answered[name]} gave context")
