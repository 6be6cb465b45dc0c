"""Thousands of tenants, and a neighbour that loads in bulk."""

import itertools
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import click
import psutil
from django.db import connection
from tqdm import tqdm

from bench import multiplying
from bench.conversations import read_conversations
from bench.corpus import grown
from bench.server import Client, Server, serving, with_database
from bench.sets import KEEP
from bench.speed import CLIENTS
from bench.timing import Timings
from bench.upkeep import time_to_settle
from core.models import Job
from core.sql import Sql
from tenants.models import Tenant

_MEMORIES_EACH = 100
_LOADING_SECONDS = _IDLE_SECONDS = 30
_SEARCHES = 600
_SET_BACK_AT_MOST = 1000
_KEYS = "bench-keys"
_SET_BACK = """
    DELETE FROM {schema}.django_migrations WHERE name = '0002_append_only';
    DROP FUNCTION {schema}.audit_refuse_change CASCADE; SELECT 1
"""

data_argument = click.argument("data", type=click.Path(exists=True, path_type=Path))


@click.group()
def scale() -> None:
    """Many tenants, or a busy one."""


@scale.command()
@data_argument
@KEEP
@click.option("--count", default=1000)
@click.option("--minutes", default=600.0, help="Stop making tenants after this long.")
@click.option("--leave-gb", default=15, help="Stop making tenants when only this much is free.")
def tenants(data: Path, keep: Path | None, count: int, minutes: float, leave_gb: int) -> None:
    """Making, searching and migrating many tenants."""
    chat = read_conversations(data)[0]
    corpus = replace(chat, memories=chat.memories[:_MEMORIES_EACH])
    queries = [chat.questions[number % len(chat.questions)].text for number in range(_SEARCHES)]
    started = time.perf_counter()
    with with_database(keep) as server:
        click.echo(f"The server started in {time.perf_counter() - started:.0f} s")
        keys = _kept_keys(server)
        if not keys:
            server.loaded(corpus).settle()
            _compare(server, "A lone tenant", [server.agent(corpus.name).key], queries)

        def has_room() -> bool:
            is_late = time.perf_counter() > started + 60 * minutes
            return not is_late and shutil.disk_usage(server.folder).free > leave_gb * 1e9

        _make_tenants(server, _tenant(corpus.name), range(len(keys), count), has_room)
        keys = _kept_keys(server)
        click.echo(f"{len(keys):,} tenants, of {_database_megabytes() / len(keys):.1f} MB each")
        click.echo(
            f"Jobs of the idle tenants: {Job.objects.exclude(tenant__slug=chat.name).count()}"
        )
        before = _cpu_seconds(server)
        time.sleep(_IDLE_SECONDS)
        click.echo(f"Idle: {(_cpu_seconds(server) - before) / _IDLE_SECONDS:.0%} of a core")

        _compare(server, "One of them", keys[:1], queries)
        _compare(server, "Thirty in turn", keys[:30], queries)
        _compare(server, "All, at random", random.Random(0).choices(keys, k=_SEARCHES), queries, 0)
        click.echo(f"The largest PostgreSQL process: {_largest_backend(server):.0f} MB of its own")

        with tempfile.TemporaryDirectory() as scratch:
            backup = _time_of(server, "backup", f"{scratch}/one.zip", "--tenant=tenant-0")
        click.echo(f"A backup of one: {backup:.0f} s")
        click.echo(f"With nothing to migrate: {_time_of(server, 'migrate'):.0f} s")
        behind = Tenant.objects.values_list("schema_name", flat=True)[:_SET_BACK_AT_MOST]
        for schema in behind:
            Sql(_SET_BACK.format(schema=schema)).rows()
        click.echo(f"With one migration for {len(behind):,}: {_time_of(server, 'migrate'):.0f} s")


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


def _tenant(slug: str) -> Tenant:
    tenant: Tenant = Tenant.objects.get(slug=slug)
    return tenant


def _searches(agent: Client, queries: Sequence[str]) -> Timings:
    timings = Timings()
    for query in queries:
        with timings.measure():
            agent.search(query)
    return timings


def _compare(
    server: Server, label: str, keys: list[str], queries: list[str], warm_ups: int = 100
) -> None:
    """The keys take turns. Time on the CPU counts every process of the server."""
    client, searches = Client(server.port, ""), Timings()
    turns = zip(itertools.cycle(keys), queries[:warm_ups] + queries)
    for client.key, query in itertools.islice(turns, warm_ups):
        client.search(query)
    before = _cpu_seconds(server)
    for client.key, query in turns:
        with searches.measure():
            client.search(query)
    cpu = 1000 * (_cpu_seconds(server) - before) / len(queries)
    click.echo(f"{label}: {searches}, and {cpu:.0f} ms of CPU each")


def _cpu_seconds(server: Server) -> float:
    """That of a process that has ended is in its parent's."""
    return sum(server.processor_seconds().values())


def _kept_keys(server: Server) -> list[str]:
    file = server.folder / _KEYS
    return file.read_text().split() if file.exists() else []


def _make_tenants(
    server: Server, source: Tenant, numbers: range, has_room: Callable[[], bool]
) -> None:
    """Each has a copy of the source's memories, and an agent whose key is kept in the folder."""
    operator, creations = Client(server.port, server.operator_key), Timings()
    for number in tqdm(itertools.takewhile(lambda _: has_room(), numbers), disable=None):
        named = {"tenant_id": f"tenant-{number}"}
        if not Tenant.objects.filter(slug=named["tenant_id"]).exists():
            with creations.measure():
                operator.post("/admin/tenants", named)
        agent = named | {"agent_id": "reader", "initial_fleet": "bench"}
        key = operator.post("/admin/agent-keys/provision", agent)["raw_key"]
        multiplying.copy(source, _tenant(named["tenant_id"]))
        connection.close()
        with (server.folder / _KEYS).open("a") as file:
            print(key, file=file)
    if creations.milliseconds:
        click.echo(f"A new tenant: {creations}, at most {creations.percentile(100):.0f} ms")


def _database_megabytes() -> float:
    return float(Sql("SELECT pg_database_size(current_database())").rows()[0][0] / 1e6)


def _largest_backend(server: Server) -> float:
    ours = Sql("SELECT pg_backend_pid()").rows()[0][0]
    family = psutil.Process(server.pid).children(recursive=True)
    backends = (p for p in family if p.name() == "postgres" and p.pid != ours)
    return max(memory.rss - memory.shared for memory in (p.memory_info() for p in backends)) / 1e6


def _time_of(server: Server, *arguments: str) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "fleetlore", *arguments, f"--data-dir={server.folder}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started
