"""Recall on the open sets, with default settings, and with the reranker for comparison."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

import click

from bench.conversations import Collection
from bench.server import Server, serving
from bench.sets import DEPTHS, KEEP, read_sets
from bench.timing import Timings


def _measure(server: Server, name: str, collections: list[Collection], *, rerank: bool) -> None:
    recalls: defaultdict[str, list[float]] = defaultdict(list)
    searches, depth = Timings(), DEPTHS[name]
    for collection in collections:
        agent = server.settled(collection)
        for question in collection.questions:
            # A diagnostic search counts as no use, so it changes no later one.
            asked = {"query": question.text, "top_k": depth, "rerank": rerank, "diagnostic": True}
            with searches.measure():
                reply = agent.post("/search", asked)
            if any(warning["code"] != "NOTHING_KNOWN" for warning in reply["warnings"] or []):
                raise click.ClickException(str(reply["warnings"]))
            recalls["all"].append(question.recall(reply["items"]))
            recalls["the first three hits"].append(question.recall(reply["items"][:3]))
            recalls[question.kind].append(recalls["all"][-1])
    shown = ", ".join(f"{kind} {fmean(values):.3f}" for kind, values in recalls.items())
    click.echo(f"{name}{', reranked' * rerank}, recall@{depth}: {shown}; search {searches}")


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--set", "names", multiple=True, type=click.Choice(list(DEPTHS)))
@click.option("--rerank", is_flag=True, help="With the local cross-encoder.")
@KEEP
def recall(data: Path, names: tuple[str, ...], rerank: bool, keep: Path | None) -> None:
    """Evidence recall on LoCoMo, REALTALK and passages."""
    reranker = {"RERANK_PROVIDER": "local", "RERANK_TIMEOUT": "60"} if rerank else {}
    with serving(keep, **reranker) as server:
        for name, collections in read_sets(data).items():
            if name in (names or DEPTHS):
                _measure(server, name, collections, rerank=rerank)
