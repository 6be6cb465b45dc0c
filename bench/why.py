import tomllib
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import click

from bench.conversations import read_conversations
from bench.corpus import grown
from bench.server import Client, serving
from bench.timing import Timings

_STORIES = Path(__file__).with_name("stories")
_TOP_K = 10

Story = dict[str, Any]


class Place(NamedTuple):
    story: str
    turn: int


def read_stories(name: str) -> list[Story]:
    return list(tomllib.loads((_STORIES / f"{name}.toml").read_text("utf-8"))["stories"])


def interleaved(stories: list[Story]) -> list[tuple[Place, dict[str, Any]]]:
    """Requests for every story's first session, then for every second one, and so on."""
    turns = [(story, n, turn) for story in stories for n, turn in enumerate(story["turns"])]
    return [
        (
            Place(story["name"], number),
            {
                "session_id": f"{story['name']}-{turn['session']}",
                "turn_id": str(number),
                "turns": [{"role": role, "content": turn[role]} for role in ("user", "assistant")],
            },
        )
        for story, number, turn in sorted(turns, key=lambda each: each[2]["session"])
    ]


def is_true_step(story: Story, effect: Place | None, cause: Place | None) -> bool:
    """A step may skip a turn of the chain, since the cause of a cause is a cause."""
    chain = [Place(story["name"], turn) for turn in story["chain"]]
    return effect in chain and cause in chain[: chain.index(effect)]


def _tell(agent: Client, stories: list[Story]) -> dict[str, Place]:
    """Returns where each bead came from."""
    places, captures, turns = dict[str, Place](), Timings(), interleaved(stories)
    for place, body in turns:
        with captures.measure():
            places |= dict.fromkeys(agent.post("/memory/turn-finalized", body)["bead_ids"], place)
    click.echo(f"{len(turns)} turns, captured in {captures.percentile(50):.0f} ms each (p50)")
    agent.settle()
    return places


def _execute(agent: Client, question: str) -> Any:
    return agent.post("/memory/execute", {"request": {"raw_query": question, "k": _TOP_K}})


def _steps(chains: list[Any], places: dict[str, Place]) -> set[tuple[Place | None, Place | None]]:
    """Each once, as effect and cause. Those within one turn are left out."""
    pairs = (pair for chain in chains for pair in pairwise(map(places.get, chain["path"])))
    return {(effect, cause) for effect, cause in pairs if effect != cause or effect is None}


def _ask(agent: Client, stories: list[Story], places: dict[str, Place]) -> None:
    tally, searches, traces = defaultdict[str, list[bool]](list), Timings(), Timings()
    for story in stories:
        roots = [id for id, place in places.items() if place == (story["name"], story["root"])]
        for question in story["questions"]:
            with searches.measure():
                hits = agent.search(question, top_k=_TOP_K)
            with traces.measure():
                answer = _execute(agent, question)
            chains = answer["chains"]
            for where, ids in {
                "plain search's top ten": [hit["id"] for hit in hits],
                "execute's ten results": [bead["id"] for bead in answer["results"]],
                "any chain": [id for chain in chains for id in chain["path"]],
                "the first chain": [id for chain in chains[:1] for id in chain["path"]],
            }.items():
                tally[f"root cause in {where}"].append(bool(set(roots) & set(ids)))
            for step in _steps(chains, places):
                is_astray = any(end is None or end.story != story["name"] for end in step)
                tally["steps outside the question's story"].append(is_astray)
                if "chain" in story:
                    tally["steps that are false"].append(not is_true_step(story, *step))
        beyond = agent.post("/memory/trace", {"anchor_ids": roots, "direction": "causes"})
        tally["root causes that get a cause"].append(bool(_steps(beyond["chains"], places)))
        for question in story.get("unexplained", []):
            has_chain = bool(_steps(_execute(agent, question)["chains"], places))
            tally["questions with no told cause that get a chain"].append(has_chain)
    for measure, cases in tally.items():
        click.echo(f"  {measure}: {sum(cases)} of {len(cases)}, {sum(cases) / len(cases):.0%}")
    click.echo(
        f"  p50: search {searches.percentile(50):.0f} ms, execute {traces.percentile(50):.0f} ms"
    )


@click.command()
@click.option("--kind", type=click.Choice(["told", "varied", "implied"]), default="told")
@click.option("--held-out", is_flag=True, help="Also the stories that nothing was tuned on.")
@click.option("--among", type=click.Path(exists=True, path_type=Path), help="LoCoMo, to distract.")
@click.option("--size", default=6000, help="How many memories to make of that.")
@click.option("--keep", type=click.Path(path_type=Path), help="A data folder to load only once.")
def why(kind: str, held_out: bool, among: Path | None, size: int, keep: Path | None) -> None:
    """How often a why-question gets its root cause, and how often a false chain, with no LLM.

    All stories share one tenant.
    """
    names = [kind, f"{kind}_held_out"][: 1 + held_out]
    if not (_STORIES / f"{names[-1]}.toml").exists():
        raise click.UsageError(f"No {kind} stories are held out.")
    sets = {name: read_stories(name) for name in names}
    corpus = grown(read_conversations(among), size) if among else None
    with serving(keep) as server:
        agent = server.loaded(corpus) if corpus else server.agent(kind)
        places = _tell(agent, [story for stories in sets.values() for story in stories])
        for name, stories in sets.items():
            click.echo(f"{name}:")
            _ask(agent, stories, places)
