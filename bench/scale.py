"""A thousand tenants, a million memories, and a neighbour that loads in bulk."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click
import psutil
from django.conf import settings
from django.db import connection
from tqdm import trange

from bench import multiplying
from bench.conversations import read_conversations
from bench.corpus import grown
from bench.server import Client, Server, serving
from bench.speed import CLIENTS, SMALL
from bench.timing import Timings
from bench.upkeep import time_to_settle
from core.models import Job
from core.sql import Sql
from fleetlore.embedded.folder import DataFolder
from tenants.models import Tenant

_MEMORIES_EACH = 100
_LOADING_SECONDS = 30
_SET_BACK = """
    DELETE FROM {schema}.django_migrations WHERE name = '0002_append_only';
    DROP FUNCTION {schema}.audit_refuse_change CASCADE; SELECT 1
"""

data_argument = click.argument("data", type=click.Path(exists=True, path_type=Path))
keep_option = click.option("--keep", type=click.Path(path_type=Path), help="A folder to fill once.")


@click.group()
def scale() -> None:
    """Many tenants, a large one, or a busy one."""


@scale.command()
@data_argument
@keep_option
@click.option("--size", default=1_000_000)
def memories(data: Path, keep: Path | None, size: int) -> None:
    """Search in one very large tenant, beside one of 6,000."""
    corpus = grown(read_conversations(data), SMALL)
    queries = [question.text for question in corpus.questions]
    with with_database(keep) as server:
        small, large = server.loaded(corpus), server.agent(f"blended-{size}")
        small.settle()
        if not large.send("GET", "/stats")["memory_count"]:
            multiplying.grow(_tenant(corpus.name), _tenant(f"blended-{size}"), size)
        medians = []
        for name in (corpus.name, f"blended-{size}"):
            agent = server.agent(name)
            click.echo(f"{name}, first pass: {_searches(agent, queries)}")
            click.echo(f"{name}: {(searches := _searches(agent, queries))}")
            medians.append(searches.percentile(50))
        click.echo(f"The median is {medians[1] / medians[0]:.1f} times that at {SMALL:,}.")
        click.echo(f"On disk: {_database_megabytes():,.0f} MB")


@scale.command()
@data_argument
@click.option("--count", default=1000)
def tenants(data: Path, count: int) -> None:
    """Making, searching and migrating many tenants."""
    chat = read_conversations(data)[0]
    corpus = replace(chat, memories=chat.memories[:_MEMORIES_EACH])
    queries = [question.text for question in chat.questions]
    queries = [queries[number % len(queries)] for number in range(max(count, 500))]
    with with_database(None) as server:
        server.loaded(corpus).settle()
        first = server.agent(corpus.name)
        _searches(first, queries[:100])
        click.echo(f"A lone tenant: {(alone := _searches(first, queries))}")

        before, keys = _database_megabytes(), _make_tenants(server, _tenant(corpus.name), count)
        click.echo(f"On disk: {(_database_megabytes() - before) / count:.1f} MB each")
        click.echo(
            f"Jobs of the idle tenants: {Job.objects.exclude(tenant__slug=chat.name).count()}"
        )
        one, everyone = server.agent(corpus.name), Client(server.port, "")
        for label, chosen in [("One of them", [one.key]), *[("Each in turn", keys)] * 3]:
            searches = Timings()
            for number, query in enumerate(queries):
                everyone.key = chosen[number % len(chosen)]
                with searches.measure():
                    everyone.search(query)
            ratio = searches.percentile(50) / alone.percentile(50)
            click.echo(f"{label}: {searches}, {ratio:.2f} times a lone tenant's")
        click.echo(f"The largest PostgreSQL process: {_largest_backend(server):.0f} MB of its own")

        click.echo(f"With nothing to migrate: {_time_to_migrate(server):.0f} s")
        for schema in Tenant.objects.values_list("schema_name", flat=True):
            Sql(_SET_BACK.format(schema=schema)).rows()
        click.echo(f"With one migration each: {_time_to_migrate(server):.0f} s")


@scale.command()
@data_argument
def neighbour(data: Path) -> None:
    """One tenant's searches and jobs, while eight clients of another load in bulk."""
    chats = read_conversations(data)
    queries = [question.text for question in chats[0].questions]
    notes = [
        {"content": m["content"], "memory_type": "fact"} for m in grown(chats, 30_000).memories
    ]
    with serving() as server, ThreadPoolExecutor(CLIENTS) as threads:
        server.loaded(chats[0]).settle()
        quiet, loader, done = server.agent(chats[0].name), server.agent("loud"), threading.Event()
        click.echo(f"Usually: {_searches(quiet, queries * 2)}")

        def load(share: int) -> None:
            client = Client(server.port, loader.key)
            for start in range(100 * share, len(notes), 100 * CLIENTS):
                if not done.is_set():
                    client.load(notes[start : start + 100])

        loading = threads.map(load, range(CLIENTS))
        searches, until = Timings(), time.monotonic() + _LOADING_SECONDS
        while time.monotonic() < until:
            searches.milliseconds += _searches(quiet, queries[:50]).milliseconds
        click.echo(f"Meanwhile: {searches}; a write settled in {time_to_settle(quiet):.1f} s")
        done.set()
        list(loading)


@contextmanager
def with_database(keep: Path | None) -> Iterator[Server]:
    with serving(keep) as server:
        settings.DATABASES["default"]["HOST"] = str(DataFolder(server.folder).sockets)
        yield server
        connection.close_pool()  # type: ignore[attr-defined]


def _tenant(slug: str) -> Tenant:
    tenant: Tenant = Tenant.objects.get(slug=slug)
    return tenant


def _searches(agent: Client, queries: Sequence[str]) -> Timings:
    timings = Timings()
    for query in queries:
        with timings.measure():
            agent.search(query)
    return timings


def _make_tenants(server: Server, source: Tenant, count: int) -> list[str]:
    """The key of an agent in each."""
    operator, creations, keys = Client(server.port, server.operator_key), Timings(), []
    for number in trange(count, disable=None):
        named = {"tenant_id": f"tenant-{number}"}
        with creations.measure():
            operator.post("/admin/tenants", named)
        agent = named | {"agent_id": "reader", "initial_fleet": "bench"}
        keys.append(operator.post("/admin/agent-keys/provision", agent)["raw_key"])
        multiplying.copy(source, _tenant(named["tenant_id"]))
    click.echo(f"A new tenant: {creations}, at most {creations.percentile(100):.0f} ms")
    # As autovacuum would, in time.
    connection.cursor().execute("VACUUM ANALYZE")
    return keys


def _database_megabytes() -> float:
    return float(Sql("SELECT pg_database_size(current_database())").rows()[0][0] / 1e6)


def _largest_backend(server: Server) -> float:
    ours = Sql("SELECT pg_backend_pid()").rows()[0][0]
    family = psutil.Process(server.pid).children(recursive=True)
    backends = (p for p in family if p.name() == "postgres" and p.pid != ours)
    return max(memory.rss - memory.shared for memory in (p.memory_info() for p in backends)) / 1e6


def _time_to_migrate(server: Server) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "fleetlore", "migrate", f"--data-dir={server.folder}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started
