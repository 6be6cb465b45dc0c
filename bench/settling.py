"""How fast notes that are loaded in bulk are settled, and what that adds to them."""

import json
import random
import time
from pathlib import Path

import click

from bench import notes
from bench.server import Client, Server, serving

_SAMPLED, _CHANGED = 200, 100


@click.command()
@click.argument("sentences", type=click.Path(exists=True, path_type=Path))
@click.option("--templated", default=5000, help="How many notes to make from templates.")
def settling(sentences: Path, templated: int) -> None:
    """Notes loaded and settled a second: a JSON list of sentences, and notes from templates."""
    with serving() as server:
        # The worker loads its model at the first pair that needs it.
        _load(server.agent("warm"), ["The limit is 3 tries.", "The limit is 5 tries."])
        _measure(server, "sentences", list(dict.fromkeys(json.loads(sentences.read_bytes()))))
        texts = notes.templated(templated)
        _change(*_measure(server, "templated", texts))


def _load(agent: Client, texts: list[str]) -> dict[str, str]:
    """Returns the texts by id, once every job is done."""
    ids = []
    for start in range(0, len(texts), 100):
        items = [{"content": text} for text in texts[start : start + 100]]
        ids += [each["id"] for each in agent.post("/memories/bulk", {"items": items})["results"]]
    agent.settle()
    return dict(zip(ids, texts, strict=True))


def _measure(server: Server, name: str, texts: list[str]) -> tuple[Client, dict[str, str]]:
    agent = server.agent(name)
    before, started = server.processor_seconds(), time.perf_counter()
    stored = _load(agent, texts)
    rate, after = len(texts) / (time.perf_counter() - started), server.processor_seconds()
    each = (f"{part} {1000 * (after[part] - before[part]) / len(texts):.1f}" for part in after)
    click.echo(f"{name}: {len(texts)} loaded and settled at {rate:.0f} a second")
    click.echo(f"  Processor time for each, in ms: {', '.join(each)}")
    sample = random.Random(0).sample(list(stored), min(_SAMPLED, len(stored)))
    found = [agent.send("GET", f"/memories/{id}") for id in sample]
    links = sum(len(agent.send("GET", f"/memory/links?memory_id={id}")["items"]) for id in sample)
    versions = sum(memory["version"] - 1 for memory in found)
    marks = sum(memory["perhaps_replaced_by"] is not None for memory in found)
    click.echo(
        f"  {len(sample)} of them have {links} links, {versions} added versions, {marks} marks"
    )
    return agent, stored


def _change(agent: Client, stored: dict[str, str]) -> None:
    changes = {id: new for id, text in stored.items() if (new := notes.with_another_value(text))}
    chosen = random.Random(0).sample(list(changes), min(_CHANGED, len(changes)))
    later = _load(agent, [changes[id] for id in chosen])
    marks = [agent.send("GET", f"/memories/{id}")["perhaps_replaced_by"] for id in chosen]
    right = sum(mark == id for mark, id in zip(marks, later, strict=True))
    click.echo(f"  Of {len(chosen)} that are then given another value, {right} are marked")
