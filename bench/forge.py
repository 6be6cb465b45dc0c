import tomllib
from pathlib import Path
from typing import Any

import click

from bench.server import Client, Server, serving

_RUNS = Path(__file__).with_name("runs")


def _forged(server: Server, tenant_id: str, runs: list[list[str]]) -> str:
    operator = Client(server.port, server.operator_key)
    operator.post("/admin/tenants", {"tenant_id": tenant_id})
    for number, notes in enumerate(runs):
        named = {"tenant_id": tenant_id, "agent_id": f"agent-{number}", "initial_fleet": "bench"}
        agent = Client(server.port, operator.post("/admin/agent-keys/provision", named)["raw_key"])
        run = {"run_id": f"run-{number}"}
        agent.load([{"content": note} | run for note in notes])
        agent.post("/evolve/report", {"outcome": "Done.", "outcome_type": "success"} | run)
    key = operator.post("/admin/tenant-keys", {"tenant_id": tenant_id})["raw_key"]
    tenant = Client(server.port, key)
    clusters = tenant.post("/skills/forge", {})["clusters"]
    cards = tenant.send("GET", "/skills-inbox?include_content=true")["items"]
    drafts = [f"{card['slug']}\n{card['description']}\n\n{card['content']}" for card in cards]
    return "\n".join(drafts) or f"No draft. {[cluster['lacking'] for cluster in clusters]}\n"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(sorted(p.stem for p in _RUNS.glob("*.toml"))))
def forge(names: tuple[str, ...]) -> None:
    """Prints Forge's draft for each set of runs, with no LLM, for you to read and judge."""
    with serving() as server:
        for name in names or ["open"]:
            text = (_RUNS / f"{name}.toml").read_text("utf-8")
            sets: list[dict[str, Any]] = tomllib.loads(text)["sets"]
            for number, each in enumerate(sets, 1):
                click.secho(f"=== {name} {number}, {each['name']}: {each['should']}", bold=True)
                click.echo(_forged(server, f"{name.replace('_', '-')}-{number}", each["runs"]))
