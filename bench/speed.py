"""Search over HTTP: its latency, throughput, recall and memory, as a tenant grows."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, takewhile
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import click

from bench import multiplying
from bench.conversations import Collection, read_conversations
from bench.corpus import grown
from bench.exactness import describe_exactness
from bench.mem0_peer import MEM0, time_mem0
from bench.server import Client, Server, serving, with_database
from bench.timing import Timings
from inference.embedding.local import LocalEmbedder
from tenants.models import Tenant

SMALL, LARGE = 6000, 100_000
CLIENTS = 8
_COLD_SEARCHES = 9
_NEIGHBOURS_MEMORIES = 100
_LOADING_SECONDS = 600


@dataclass
class Speed:
    searches: Timings
    per_second: float


def _measure(agent: Client, corpus: Collection, label: str) -> Speed:
    queries = [question.text for question in corpus.questions]
    for query in queries[:50]:
        agent.search(query)
    searches, embeds, recalls = Timings(), Timings(), []
    # In turns, so that the unit is measured under the same conditions as the searches.
    for start in range(0, len(queries), 100):
        for query in queries[start : start + 100]:
            with embeds.measure():
                LocalEmbedder().embed([query], "query")
        for question in corpus.questions[start : start + 100]:
            with searches.measure():
                hits = agent.search(question.text)
            recalls.append(question.recall(hits))
    unit = embeds.percentile(50)
    click.echo(f"{label}: unit {unit:.2f} ms; search {searches.in_units(unit)}")
    click.echo(f"{label}: recall@10 {fmean(recalls):.3f}")
    click.echo(f"{label}: {(per_second := _throughput(agent, queries)):.0f} searches a second")
    return Speed(searches, per_second)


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


def _loaded(server: Server, corpus: Collection, label: str) -> Client:
    agent = server.agent(corpus.name)
    if not agent.send("GET", "/stats")["memory_count"]:
        started = time.perf_counter()
        agent.load(corpus.memories)
        agent.settle()
        rate = len(corpus.memories) / (time.perf_counter() - started)
        click.echo(f"{label}: bulk load, {rate:.0f} a second with its jobs")
    return agent


def _await_residence(agent: Client) -> float:
    started = time.perf_counter()
    asked = {"query": "anything", "diagnostic": True}
    while not agent.post("/search", asked)["diagnostic"]["resident"]:
        if time.perf_counter() > started + _LOADING_SECONDS:
            raise click.ClickException("The tenant does not fit FLEETLORE_RESIDENT_MB.")
        time.sleep(0.1 + (time.perf_counter() - started) / 10)
    return time.perf_counter() - started


def _first_searches(folder: Path, checkout: Path | None, corpus: Collection) -> Timings:
    """Each is the tenant's first since the server started. Another's have warmed the code."""
    searches = Timings()
    other = Collection("neighbour", corpus.memories[:_NEIGHBOURS_MEMORIES], [])
    for query in _sample(corpus, _COLD_SEARCHES):
        with serving(folder, checkout) as server:
            neighbour, agent = server.settled(other), server.agent(corpus.name)
            for each in _sample(corpus, 20):
                neighbour.search(each)
            with searches.measure():
                agent.search(query)
    return searches


def _keyed_requests(agent: Client) -> Timings:
    requests = Timings()
    for _ in range(300):
        # At about the pace at which searches arrive.
        time.sleep(0.01)
        with requests.measure():
            agent.send("GET", "/whoami")
    return requests


def _embeddings_between_searches(agent: Client, queries: list[str]) -> Timings:
    """As in a server, where other work has pushed the model out of the processor's cache."""
    embeds = Timings()
    for query in queries:
        agent.search(query)
        with embeds.measure():
            LocalEmbedder().embed([query], "query")
    return embeds


def _two_web_processes(folder: Path, corpus: Collection) -> None:
    label, queries = f"{SMALL:,}, two web processes", [each.text for each in corpus.questions]
    with serving(folder, None, 2) as server:
        agent = _loaded(server, corpus, label)
        # Until both have the tenant resident.
        _throughput(agent, queries[:200])
        click.echo(f"{label}: {_throughput(agent, queries):.0f} searches a second")


def _writes(agent: Client, corpus: Collection) -> Timings:
    writes, written = Timings(), []
    for memory in corpus.memories[-300:]:
        with writes.measure():
            written.append(agent.post("/memories", memory | {"run_id": "written one by one"}))
    agent.post("/memories/bulk-delete", {"ids": [memory["id"] for memory in written]})
    agent.settle()
    return writes


def _sample(corpus: Collection, count: int) -> list[str]:
    return [question.text for question in corpus.questions[:: len(corpus.questions) // count or 1]]


def _small_tenant(server: Server, corpus: Collection) -> Speed:
    label = f"{SMALL:,}"
    agent = _loaded(server, corpus, label)
    _await_residence(agent)
    speed = _measure(agent, corpus, label)
    click.echo(f"{label}: any request with a key, {_keyed_requests(agent)}")
    embeds = _embeddings_between_searches(agent, _sample(corpus, 300))
    click.echo(f"{label}: an embedding between two searches, {embeds}")
    click.echo(f"{label}: write {_writes(agent, corpus)}")
    used = server.megabytes()
    click.echo(f"Memory but for PostgreSQL: {used['rss']:.0f} MB RSS, {used['pss']:.0f} MB PSS")
    click.echo(f"{label}: {describe_exactness(corpus.name, _sample(corpus, 150))}")
    return speed


def _large_tenant(server: Server, corpus: Collection, size: int, *, is_indexed: bool) -> Speed:
    label, name = f"{size:,}", f"blended-{size}"
    if not server.agent(name).send("GET", "/stats")["memory_count"]:
        source, target = (Tenant.objects.get(slug=slug) for slug in (corpus.name, name))
        multiplying.grow(source, target, size, with_vector_index=is_indexed)
    agent = server.agent(name)
    with ThreadPoolExecutor(1) as thread:
        loading, neighbour, meanwhile = (
            thread.submit(_await_residence, agent),
            server.agent(corpus.name),
            Timings(),
        )
        for query in takewhile(lambda _: not loading.done(), cycle(_sample(corpus, 100))):
            time.sleep(0.1)
            with meanwhile.measure():
                neighbour.search(query)
    click.echo(f"{label}: resident after {loading.result():.0f} s")
    click.echo(f"{label}: another tenant's search meanwhile, {meanwhile}")
    speed = _measure(agent, corpus, label)
    asked = _sample(corpus, 100 if size <= LARGE else 40)
    click.echo(f"{label}: {describe_exactness(name, asked, also_cold=is_indexed)}")
    return speed


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--size", "sizes", type=int, multiple=True, help="Also in a tenant of this size.")
@click.option("--mem0", is_flag=True, help="Time mem0 too.")
@click.option(
    "--beside",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A checkout of another version, to measure too.",
)
@click.option("--keep", type=click.Path(path_type=Path), help="A data folder to load only once.")
def speed(
    data: Path,
    sizes: tuple[int, ...],
    mem0: bool,
    beside: Path | None,
    keep: Path | None,
) -> None:
    """Latency, throughput, recall and memory, at 6,000 memories and at other sizes."""
    corpus = grown(read_conversations(data), SMALL)
    scratch = Path(click.get_current_context().with_resource(TemporaryDirectory()))
    folder = keep or scratch / "ours"
    with with_database(folder) as server:
        small = _small_tenant(server, corpus)
        median = small.searches.percentile(50)
        for size in sizes:
            # A larger one's vector index takes long to build, and only cold searches use it.
            large = _large_tenant(server, corpus, size, is_indexed=size <= LARGE)
            click.echo(f"{size:,}: {large.searches.percentile(50) / median:.1f} times the median")
    _two_web_processes(folder, corpus)
    click.echo(f"{SMALL:,}: first search, {_first_searches(folder, None, corpus)}")
    if beside is not None:
        with serving(scratch / "theirs", beside) as server:
            other = _measure(_loaded(server, corpus, beside.name), corpus, beside.name)
        first = _first_searches(scratch / "theirs", beside, corpus)
        click.echo(f"{beside.name}: first search, {first}")
        click.echo(f"We serve {small.per_second / other.per_second:.2f} times as many.")
    if mem0:
        theirs = time_mem0(corpus)
        click.echo(
            f"{MEM0}: search {theirs}, {theirs.percentile(50) / median:.1f} times our median"
        )
