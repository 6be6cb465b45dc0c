from collections import defaultdict
from pathlib import Path
from statistics import fmean

import click

from bench.conversations import read_conversations
from bench.server import serving
from bench.timing import Timings


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def locomo(data: Path) -> None:
    """Evidence recall@10 through the running API, with search and write latency."""
    recalls: defaultdict[str, list[float]] = defaultdict(list)
    writes, searches = Timings(), Timings()
    with serving() as server:
        for conversation in read_conversations(data):
            agent = server.new_agent(conversation.name)
            for memory in conversation.memories:
                with writes.measure():
                    agent.post("/memories", memory)
            for question in conversation.questions:
                with searches.measure():
                    hits = agent.search(question.text)
                for group in ("all", question.kind):
                    recalls[group].append(question.recall(hits))

    for group, values in recalls.items():
        click.echo(f"recall@10 {group:<12} {fmean(values):.3f}  ({len(values)} questions)")
    click.echo(f"search: {searches}\nwrite:  {writes}")
