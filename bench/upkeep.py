"""What a client sees of the background jobs: their verdicts, their delay and their load."""

import json
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from bench.contradictions import load_pairs
from bench.conversations import read_conversations
from bench.corpus import grown
from bench.server import Client, Server, serving
from bench.timing import Timings

_STORED, _LOADED = 6000, 2000
_POLL_SECONDS = 0.02


def _verdicts(server: Server, held_out: bool) -> None:
    """All in one fleet, so that each pair lies among the others. A workspace keeps them apart."""
    agent, pairs = server.agent("pairs"), load_pairs(held_out)
    ids, new_ids, delays = [], [], Timings()
    for number, pair in enumerate(pairs):
        ids.append(agent.post("/memories", {"content": pair.old, **_place(number)})["id"])
    agent.settle()
    for number, pair in enumerate(pairs):
        with delays.measure():
            new = agent.post("/memories", {"content": pair.new, **_place(number)})
            new_ids.append(new["id"])
            path = f"/memories/{new['id']}/contradictions"
            while agent.send("GET", path)["detection_status"] == "pending":
                time.sleep(_POLL_SECONDS)
    agent.settle()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for number, (pair, id, new_id) in enumerate(zip(pairs, ids, new_ids, strict=True)):
        old = agent.send("GET", f"/memories/{id}")
        counts[pair.label][_fate(old)] += 1
        # In the old one's own words, which favour it most.
        found = agent.post("/search", {"query": pair.old, "run_id": _place(number)["run_id"]})
        is_first = [hit["id"] for hit in found["items"][:1]] == [new_id]
        counts[pair.label]["so, and the new one first"] += is_first and _fate(old) != "left"
    for label, fates in sorted(counts.items()):
        total = sum(pair.label == label for pair in pairs)
        shares = (f"{fate} {n} ({n / total:.1%})" for fate, n in sorted(fates.items()))
        click.echo(f"{total} {label}: {', '.join(shares)}")
    seconds = [f"{delays.percentile(rank) / 1000:.2f}" for rank in (50, 95, 100)]
    click.echo(f"Seconds until a write is settled, p50 / p95 / most: {' / '.join(seconds)}")


def _fate(memory: dict[str, Any]) -> str:
    fates = {"outdated": "retired", "conflicted": "put to a person"}
    return fates.get(memory["status"], "marked" if memory["perhaps_replaced_by"] else "left")


def _place(number: int) -> dict[str, str]:
    return {"workspace": f"pair-{number}", "run_id": f"pair-{number}"}


def _digestion(server: Server, data: Path) -> None:
    chats = read_conversations(data)
    corpus = grown(chats, _STORED)
    agent, queries = server.loaded(corpus), [question.text for question in corpus.questions]
    agent.settle()
    usual, busy = Timings(), Timings()
    for query in queries[:500]:
        with usual.measure():
            agent.search(query)

    # As plain notes, since turns are compared with nothing.
    notes = [{"content": m["content"], "memory_type": "fact"} for m in corpus.memories[:_LOADED]]
    loader, started = server.agent(corpus.name), time.perf_counter()
    loader.load(notes)
    with ThreadPoolExecutor(1) as thread:
        digested = thread.submit(loader.settle)
        single = time_to_settle(server.agent(corpus.name))
        while not digested.done():
            with busy.measure():
                agent.search(queries[len(busy.milliseconds) % len(queries)])
        digested.result()
    rate = _LOADED / (time.perf_counter() - started)
    calm, loaded = usual.percentile(95), busy.percentile(95)
    click.echo(f"{_LOADED} notes loaded and settled at {rate:.0f} a second")
    click.echo(f"Meanwhile, a single write was settled in {single:.2f} s")
    click.echo(
        f"Search p95: {calm:.0f} ms usually, {loaded:.0f} ms meanwhile ({loaded / calm:.2f}x)"
    )


def time_to_settle(agent: Client) -> float:
    old = agent.post("/memories", {"content": "The gateway timeout is 30 seconds."})
    started = time.perf_counter()
    agent.post("/memories", {"content": "The gateway timeout is now 45 seconds."})
    while agent.send("GET", f"/memories/{old['id']}")["status"] == "active":
        time.sleep(_POLL_SECONDS)
    return time.perf_counter() - started


@click.command()
@click.argument("data", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--held-out", is_flag=True, help="The pairs that the rules were not written for.")
def upkeep(data: Path | None, held_out: bool) -> None:
    """Changed facts through a real server and, given conversations, search during a bulk load."""
    with serving() as server:
        _verdicts(server, held_out)
        if data is not None:
            _digestion(server, data)
        click.echo(f"Memory but for PostgreSQL: {server.megabytes()['pss']:.0f} MB PSS")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def truths(paths: tuple[Path, ...]) -> None:
    """What becomes of statements that are all true: a JSON list of them, or pages to ingest."""
    with serving() as server:
        agent, ids = server.agent("truths"), []
        for path in paths:
            if path.suffix == ".json":
                texts = dict.fromkeys(json.loads(path.read_bytes()))
                ids += [agent.post("/memories", {"content": text})["id"] for text in texts]
            else:
                ids += _ingested(agent, path)
        agent.settle()
        fates = Counter(_fate(agent.send("GET", f"/memories/{id}")) for id in ids)
    click.echo(f"Of {len(ids)}: {', '.join(f'{fate} {n}' for fate, n in sorted(fates.items()))}")


def _ingested(agent: Client, path: Path) -> list[str]:
    facts = agent.post("/ingest/preview", {"content": path.read_text()})["facts"]
    return list(agent.post("/ingest/commit", {"facts": facts})["memory_ids"]) if facts else []
