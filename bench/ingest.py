"""How long `fleetlore ingest` takes for a folder."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from bench.server import serving

_THINGS = ("gateway", "scheduler", "ledger", "indexer", "mailer", "exporter", "cache", "broker")
_SAID = (
    "The {thing} of team {n} retries a failed call {k} times before it gives up.",
    "To restart the {thing}, drain its queue first and wait for {k} minutes.",
    "Alerts for the {thing} go to the on-call channel once {k} checks have failed.",
    "A release of the {thing} needs {k} approvals, and is never made on a Friday.",
    "The {thing} keeps its logs for {k} days in the bucket of team {n}.",
)


def _write(folder: Path, files: int) -> None:
    chance = random.Random(0)
    for n in range(files):
        thing = chance.choice(_THINGS)
        lines = (line.format(thing=thing, n=n, k=chance.randint(2, 90)) for line in _SAID)
        (file := folder / f"team-{n % 40}" / f"{n}.md").parent.mkdir(exist_ok=True)
        file.write_text("\n\n".join([f"# Runbook {n}", *lines]))


@click.command()
@click.option("--files", default=1000, help="How many made-up runbooks, of five passages each.")
def ingest(files: int) -> None:
    """The time that `fleetlore ingest` takes: at first, and when nothing or little has changed."""
    with serving() as server, tempfile.TemporaryDirectory() as folder:
        _write(Path(folder), files)
        agent = server.agent("ingest")
        command = [sys.executable, "-m", "fleetlore", "ingest", folder, "--json"]
        command += [f"--url=http://127.0.0.1:{server.port}", f"--key={agent.key}"]

        def run(name: str) -> None:
            started = time.perf_counter()
            report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            took = time.perf_counter() - started
            click.echo(f"{name}: {took:.1f} s, {len(report['sent'])} sent, {report['added']} added")

        run("First run")
        run("Nothing changed")
        Path(folder, "team-0", "0.md").write_text("# Runbook 0\n\nThis service has been retired.")
        run("One file changed")
