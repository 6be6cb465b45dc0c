from collections import defaultdict
from pathlib import Path
from statistics import fmean

import click

from bench.conversations import read_conversations
from bench.server import serving
from bench.timing import Timings

_DEPTHS = (3, 5, 10)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def reranker(data: Path) -> None:
    """What the local reranker adds to recall on LoCoMo, and to latency."""
    conversations = read_conversations(data)
    with serving(RERANK_PROVIDER="local", RERANK_TIMEOUT="60") as server:
        for rerank in (False, True):
            recalls: defaultdict[int, list[float]] = defaultdict(list)
            searches = Timings()
            for conversation in conversations:
                agent = server.loaded(conversation)
                for question in conversation.questions:
                    asked = {"query": question.text, "top_k": 10, "rerank": rerank}
                    with searches.measure():
                        reply = agent.post("/search", asked)
                    if reply["warnings"]:
                        raise click.ClickException(str(reply["warnings"]))
                    for depth in _DEPTHS:
                        recalls[depth].append(question.recall(reply["items"][:depth]))
            shown = ", ".join(f"@{depth} {fmean(each):.3f}" for depth, each in recalls.items())
            click.echo(f"{'With' if rerank else 'Without'}: recall {shown}; search {searches}")
