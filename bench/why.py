import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import click

from bench.conversations import read_conversations
from bench.corpus import grown
from bench.server import Client, serving
from bench.timing import Timings

_STORIES = Path(__file__).with_name("stories")
_TOP_K = 10


def _read(name: str) -> list[dict[str, Any]]:
    return list(tomllib.loads((_STORIES / f"{name}.toml").read_text("utf-8"))["stories"])


def _tell(agent: Client, stories: list[dict[str, Any]]) -> dict[str, set[str]]:
    """Every story's first session, then every second one, and so on. Returns the roots' beads."""
    turns = [(story, n, turn) for story in stories for n, turn in enumerate(story["turns"])]
    roots, captures = {}, Timings()
    for story, number, turn in sorted(turns, key=lambda each: each[2]["session"]):
        body = {
            "session_id": f"{story['name']}-{turn['session']}",
            "turn_id": str(number),
            "turns": [{"role": role, "content": turn[role]} for role in ("user", "assistant")],
        }
        with captures.measure():
            receipt = agent.post("/memory/turn-finalized", body)
        if number == story["root"]:
            roots[story["name"]] = set(receipt["bead_ids"])
    click.echo(f"{len(turns)} turns, captured in {captures.percentile(50):.0f} ms each (p50)")
    return roots


def _ask(agent: Client, stories: list[dict[str, Any]], roots: dict[str, set[str]]) -> None:
    found, searches, traces = Counter[str](), Timings(), Timings()
    questions = [(story, text) for story in stories for text in story["questions"]]
    for story, text in questions:
        with searches.measure():
            hits = agent.search(text, top_k=_TOP_K)
        with traces.measure():
            answer = agent.post("/memory/execute", {"request": {"raw_query": text, "k": _TOP_K}})
        places = {
            "plain search's top ten": [hit["id"] for hit in hits],
            "execute's ten results": [bead["id"] for bead in answer["results"]],
            "execute's first chain": [id for chain in answer["chains"][:1] for id in chain["path"]],
        }
        found.update(
            {place: bool(roots[story["name"]] & set(ids)) for place, ids in places.items()}
        )
    for place, count in found.items():
        click.echo(
            f"  root cause in {place}: {count} of {len(questions)}, {count / len(questions):.0%}"
        )
    click.echo(
        f"  p50: search {searches.percentile(50):.0f} ms, execute {traces.percentile(50):.0f} ms"
    )


@click.command()
@click.option("--kind", type=click.Choice(["told", "implied"]), default="told")
@click.option("--held-out", is_flag=True, help="Also the stories that nothing was tuned on.")
@click.option("--among", type=click.Path(exists=True, path_type=Path), help="LoCoMo, to distract.")
@click.option("--size", default=6000, help="How many memories to make of that.")
@click.option("--keep", type=click.Path(path_type=Path), help="A data folder to load only once.")
def why(kind: str, held_out: bool, among: Path | None, size: int, keep: Path | None) -> None:
    """How often a why-question gets its root cause, with no LLM. All stories share one tenant."""
    sets = {name: _read(name) for name in [kind, f"{kind}_held_out"][: 1 + held_out]}
    corpus = grown(read_conversations(among), size) if among else None
    with serving(keep) as server:
        agent = server.loaded(corpus) if corpus else server.agent(kind)
        roots = _tell(agent, [story for stories in sets.values() for story in stories])
        for name, stories in sets.items():
            click.echo(f"{name}:")
            _ask(agent, stories, roots)
