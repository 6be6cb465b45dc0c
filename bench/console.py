import re
import secrets
import subprocess
import sys
from pathlib import Path

import click
import httpx

from bench.conversations import read_conversations
from bench.corpus import grown
from bench.server import Server, serving
from bench.speed import LARGE
from bench.timing import Timings

_PAGES = [
    "",
    "usage/?span=30d",
    "digest/?period=week",
    "memories/",
    "memories/?q=when+did+she+go+camping",
    "memories/?written_by=nobody",
    "memories/?status=archived",
    "memories/?memory_type=rule",
    "search-as/?q=when+did+she+go+camping&agent=reader",
    "agents/",
    "agents/reader/",
    "skills/",
    "queue/",
    "queue/?show=flagged",
    "policies/limits/",
    "audit/",
    "audit/?person=nobody",
    "audit/?action=rollback",
]


def operator_of(server: Server) -> httpx.Client:
    printed = subprocess.check_output(
        [sys.executable, "manage.py", "invite_operator"],
        cwd=Path(__file__).parents[1],
        env={"FLEETLORE_DATA_DIR": str(server.folder)},
        text=True,
    )
    (link,) = re.findall(r"join/\S+", printed)
    client = httpx.Client(base_url=f"http://127.0.0.1:{server.port}/console/", timeout=60)
    token = client.get(link).cookies["csrftoken"]
    account = {"email": f"{secrets.token_hex(4)}@example.com", "password": secrets.token_hex()}
    client.post(link, data=account | {"csrfmiddlewaretoken": token})
    return client


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--size", default=LARGE)
@click.option("--keep", type=click.Path(path_type=Path), help="A data folder to load only once.")
def console(data: Path, size: int, keep: Path | None) -> None:
    """How long the console's pages take in a large tenant."""
    corpus = grown(read_conversations(data), size)
    with serving(keep) as server:
        server.loaded(corpus)
        client = operator_of(server)
        for page in _PAGES:
            timings = Timings()
            for _ in range(11):
                with timings.measure():
                    client.get(f"t/{corpus.name}/{page}").raise_for_status()
            click.echo(f"{timings.percentile(50):5.0f} ms  /{page}")
