"""Conversations captured as an end user's turns, beside the same written as one memory a turn."""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from bench.conversations import Collection, read_conversations
from bench.server import Client, Server, serving
from bench.timing import Timings

USER = "someone"


def _turns(conversation: Collection) -> Iterator[dict[str, Any]]:
    for memory in conversation.memories:
        speaker = memory["metadata"]["speaker"]
        words = memory["content"].removeprefix(f"{speaker}: ")
        if words.strip():
            yield {
                "session_id": memory["run_id"],
                "turn_id": memory["metadata"]["turn"],
                "turns": [{"role": "user", "speaker": speaker, "content": words}],
                "metadata": {"turn": memory["metadata"]["turn"]},
                "occurred_at": memory["ts_valid_start"],
                "user_id": USER,
            }


def _captured(server: Server, conversation: Collection, captures: Timings) -> Client:
    agent = server.agent(f"{conversation.name}-captured")
    for turn in _turns(conversation):
        with captures.measure():
            agent.post("/memory/turn-finalized", turn)
    return agent


def _facts(agent: Client) -> list[dict[str, Any]]:
    lists = (f"user_id={USER}&memory_type={kind}&limit=500" for kind in ("fact", "preference"))
    return [
        memory for query in lists for memory in agent.send("GET", f"/memories?{query}")["items"]
    ]


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--sample", default=0, help="Print this many of the facts, to be labelled.")
def chats(data: Path, sample: int) -> None:
    """Recall of captured turns beside written ones, and the time that a profile takes."""
    recalls: dict[str, list[float]] = {"written": [], "captured": []}
    captures, searches, profiles = Timings(), Timings(), Timings()
    facts = []
    with serving() as server:
        for conversation in read_conversations(data):
            agents = {"written": server.loaded(conversation)}
            agents["captured"] = _captured(server, conversation, captures)
            for name, agent in agents.items():
                agent.settle()
                whose = {"user_id": USER} if name == "captured" else {}
                for question in conversation.questions:
                    with searches.measure():
                        hits = agent.search(question.text, **whose)
                    recalls[name].append(question.recall(hits))
            for _ in range(50):
                with profiles.measure():
                    agents["captured"].send("GET", f"/users/{USER}/profile")
            facts += _facts(agents["captured"])
    for name, values in recalls.items():
        click.echo(f"Recall@10, {name}: {fmean(values):.3f} ({len(values)} questions)")
    retired = [fact for fact in facts if fact["status"] != "active"]
    click.echo(f"{len(facts)} facts, of which {len(retired)} were retired")
    click.echo(f"Capture: {captures}\nSearch: {searches}\nProfile: {profiles}")
    for fact in [*random.Random(0).sample(facts, min(sample, len(facts))), *retired[:sample]]:
        click.echo(f"{fact['status']}, {fact['memory_type']}: {fact['content']}")
