from pathlib import Path

import click

from bench.conversations import read_conversations
from bench.corpus import grown
from bench.mem0_peer import measure_mem0
from bench.plot import bar_charts
from bench.quality import measure_conversations, measure_facts
from bench.server import serving
from bench.speed import LARGE, SMALL, measure_speed


@click.command(name="all")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--plot", type=click.Path(path_type=Path), help="Where to draw the results, as SVG.")
def everything(data: Path, plot: Path | None) -> None:
    """Recall and speed, with mem0 beside us."""
    conversations = read_conversations(data)
    with serving() as server:
        recall = measure_conversations(server, conversations)
        measure_facts(server)
        small, large = measure_speed(server, conversations, (SMALL, LARGE))
    their_recall, their_searches = measure_mem0(conversations, grown(conversations, SMALL))
    share = small.searches.percentile(50) / their_searches.percentile(50)
    click.echo(f"Our median search takes {share:.2f} of mem0's.")

    if plot is not None:
        recalls = {"Fleetlore": recall, "mem0": their_recall}
        medians = {
            f"Fleetlore, {SMALL:,}": small.searches.percentile(50),
            f"Fleetlore, {LARGE:,}": large.searches.percentile(50),
            f"mem0, {SMALL:,}": their_searches.percentile(50),
        }
        charts = {
            "Evidence recall@10 on LoCoMo": recalls,
            "Median search, ms, by memories": medians,
        }
        plot.write_text(bar_charts(charts))
