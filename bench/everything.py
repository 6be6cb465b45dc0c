from pathlib import Path

import click

from bench.conversations import read_conversations
from bench.corpus import grown
from bench.mem0_peer import measure_mem0
from bench.quality import measure_conversations, measure_facts
from bench.server import serving
from bench.speed import LARGE, SMALL, measure_speed


@click.command(name="all")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def everything(data: Path) -> None:
    """Recall and speed, with mem0 beside us."""
    conversations = read_conversations(data)
    with serving() as server:
        measure_conversations(server, conversations)
        measure_facts(server)
        small, _ = measure_speed(server, conversations, (SMALL, LARGE))
    their_searches = measure_mem0(conversations, grown(conversations, SMALL))
    share = small.searches.percentile(50) / their_searches.percentile(50)
    click.echo(f"Our median search takes {share:.2f} of mem0's.")
