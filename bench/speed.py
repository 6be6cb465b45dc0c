import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import click
from django.conf import settings
from django.db import connection
from django_tenants.utils import tenant_context

from bench.conversations import Collection, read_conversations
from bench.corpus import grown
from bench.server import Client, Server, serving
from bench.timing import Timings
from core.actor import Actor, Credential, Identity, Trust
from fleetlore.embedded.folder import DataFolder
from inference.embedding.local import LocalEmbedder
from memory.search.leads import Leads
from memory.search.plan import plan_query
from memory.search.profile import profile_of
from memory.search.ranking import rank
from memory.search.request import SearchRequest
from memory.search.scope import scope_of
from memory.search.stored_index import StoredIndex
from tenants.models import Tenant

SMALL, LARGE = 6000, 100_000
CLIENTS = 8
_EXACT_QUERIES = 100


@dataclass
class Latency:
    searches: Timings
    unit: float
    """Milliseconds to embed one query, on this machine, in this run."""


def measure_tenant(server: Server, corpus: Collection) -> Latency:
    size, queries = len(corpus.memories), [question.text for question in corpus.questions]
    agent = server.agent(corpus.name)
    if not agent.send("GET", "/stats")["memory_count"]:
        started = time.perf_counter()
        agent.load(corpus.memories)
        click.echo(f"{size}: bulk load, {size / (time.perf_counter() - started):.0f} a second")
        loaded = time.perf_counter()
        agent.settle()
        click.echo(f"{size}: its jobs ended {time.perf_counter() - loaded:.0f} s later")

    for query in queries[:50]:
        agent.search(query)
    searches, embeds = Timings(), Timings()
    # In turns, so that the unit is measured under the same conditions as the searches.
    for start in range(0, len(queries), 100):
        for query in queries[start : start + 100]:
            with embeds.measure():
                LocalEmbedder().embed([query], "query")
        for query in queries[start : start + 100]:
            with searches.measure():
                agent.search(query)
    unit = embeds.percentile(50)
    click.echo(f"{size}: unit {unit:.2f} ms; search {searches.in_units(unit)}")
    click.echo(f"{size}: of that, {_floor(agent, queries, searches.percentile(50))}")
    click.echo(f"{size}: {CLIENTS} clients, {_throughput(agent, queries):.0f} searches a second")
    click.echo(f"{size}: {_agreement(corpus, queries):.1%} of the top ten that exact scoring gives")
    click.echo(f"{size}: write {_writes(server, corpus).in_units(unit)}")
    return Latency(searches, unit)


def _floor(agent: Client, queries: list[str], pause_ms: float) -> str:
    """What a search costs before it reads an index, at the pace at which searches arrive."""
    requests, embeds = Timings(), Timings()
    for query in queries[:150]:
        time.sleep(pause_ms / 1000)
        with requests.measure():
            agent.send("GET", "/whoami")
        with embeds.measure():
            LocalEmbedder().embed([query], "query")
    return (
        f"{requests.percentile(50):.1f} ms go to any request with a key, "
        f"and {embeds.percentile(50):.1f} ms to embedding with cold caches"
    )


def _throughput(agent: Client, queries: list[str]) -> float:
    """Any error ends the benchmark."""

    def ask(share: list[str]) -> None:
        client = Client(agent.port, agent.key)
        for query in share:
            client.search(query)

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(ask, [queries[n::CLIENTS] * 2 for n in range(CLIENTS)]))
    return 2 * len(queries) / (time.perf_counter() - started)


def _writes(server: Server, corpus: Collection) -> Timings:
    agent, writes = server.agent(corpus.name), Timings()
    written = []
    for memory in corpus.memories[len(corpus.memories) // 2 :][:300]:
        with writes.measure():
            written.append(agent.post("/memories", memory | {"run_id": "written one by one"}))
    agent.post("/memories/bulk-delete", {"ids": [memory["id"] for memory in written]})
    return writes


def _agreement(corpus: Collection, queries: list[str]) -> float:
    """In this process, since the API has no way to score every row, and should have none."""
    actor = Actor(Credential.AGENT, corpus.name, Identity("reader", Trust.STANDARD, "bench"))
    shares = []
    with tenant_context(Tenant.objects.get(slug=corpus.name)):
        for query in queries[:: max(len(queries) // _EXACT_QUERIES, 1)]:
            request = SearchRequest.model_validate({"query": query, "top_k": 10})
            scope = scope_of(actor, request)
            index = StoredIndex(scope)
            plan = plan_query(request, scope, index.counts, profile_of(actor))
            fast, exact = (
                {hit.id for hit in rank(plan, rows, Leads(), yields=True).hits}
                for rows in (index.gather(plan), index.everything(plan))
            )
            shares.append(len(fast & exact) / len(exact))
    return fmean(shares)


def measure_speed(server: Server, chats: list[Collection], sizes: tuple[int, ...]) -> list[Latency]:
    settings.DATABASES["default"]["HOST"] = str(DataFolder(server.folder).sockets)
    latencies = [measure_tenant(server, grown(chats, size)) for size in sizes]
    connection.close_pool()  # type: ignore[attr-defined]
    used = server.megabytes()
    click.echo(f"Memory but for PostgreSQL: {used['rss']:.0f} MB RSS, {used['pss']:.0f} MB PSS")
    return latencies


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--size", "sizes", type=int, multiple=True, default=[SMALL, LARGE])
@click.option("--keep", type=click.Path(path_type=Path), help="A data folder to load only once.")
def speed(data: Path, sizes: tuple[int, ...], keep: Path | None) -> None:
    """Latency, throughput and memory, with tenants of each size."""
    with serving(keep) as server:
        measure_speed(server, read_conversations(data), sizes)
