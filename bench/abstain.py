"""How often a search gives nothing: when it should, and when it should not."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from bench.conversations import Collection
from bench.server import Client, Server, serving
from bench.sets import KEEP, read_sets

_WRITTEN = tomllib.loads(Path(__file__).with_name("paraphrases.toml").read_text())
_FROM_EACH_OTHER_SET = 100

Asked = tuple[str, bool, dict[str, Any]]
"""The kind of question, whether it has an answer, and the reply."""


def _ask(agent: Client, query: str) -> dict[str, Any]:
    return dict(agent.post("/search", {"query": query, "diagnostic": True}))


def _of_sets(server: Server, sets: dict[str, list[Collection]]) -> Iterator[Asked]:
    chance = random.Random(0)
    for name, collections in sets.items():
        share = _FROM_EACH_OTHER_SET // len(collections)
        for collection in collections:
            agent = server.settled(collection)
            for question in collection.questions:
                yield f"{name}'s own questions", True, _ask(agent, question.text)
            for other in sorted(sets.keys() - {name}):
                questions = [question for each in sets[other] for question in each.questions]
                for question in chance.sample(questions, min(share, len(questions))):
                    yield f"{other}'s, asked of {name}", False, _ask(agent, question.text)
        for query in _WRITTEN["unanswered"]:
            yield "questions that name nobody", False, _ask(agent, query)


def _of_paraphrases(server: Server, chat: Collection) -> Iterator[Asked]:
    """Each note alone among a chat's turns, where nothing else is on its subject."""
    agent = server.settled(Collection(f"{chat.name}-with-a-note", chat.memories, []))
    for query, note in _WRITTEN["answered"]:
        written = agent.post("/memories", {"content": note})
        yield "paraphrases with no shared word", True, _ask(agent, query)
        agent.send("DELETE", f"/memories/{written['id']}")


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--collections", default=5, help="How many of each set to use.")
@KEEP
def abstain(data: Path, collections: int, keep: Path | None) -> None:
    """Ask each set's questions of itself and of the others. EMBEDDING_MODEL picks the embedder."""
    sets = {name: each[:collections] for name, each in read_sets(data).items()}
    with serving(keep) as server:
        asked = [*_of_sets(server, sets), *_of_paraphrases(server, sets["locomo"][0])]
    empty, bands = defaultdict(list), defaultdict(list)
    for kind, has_answer, reply in asked:
        empty[kind].append(not reply["items"])
        if best := max((hit["relevance"] for hit in reply["items"]), default=0):
            bands[sum(best >= bound for bound in (0.5, 0.9))].append(has_answer)
    for kind, values in sorted(empty.items()):
        click.echo(f"{kind}: {fmean(values):.1%} of {len(values)} get nothing")
    for band, values in sorted(bands.items()):
        shown = ("under 0.5", "0.5 to 0.9", "over 0.9")[band]
        click.echo(f"Best relevance {shown}: {fmean(values):.0%} of {len(values)} have an answer")
