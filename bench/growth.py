"""What entities, the graph, health and the overview cost in a small tenant and a large one."""

import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from django.db import transaction
from django.db.models import Model
from django_tenants.utils import tenant_context

from bench import notes
from bench.console import operator_of
from bench.multiplying import columns_of
from bench.server import Client, Server, with_database
from bench.sets import KEEP
from bench.timing import Timings
from core.maintenance import execute
from memory.models import EntityRelation, Link, Memory, Mention, Ruling, Settled
from tenants.models import Tenant

_FIRST = 1000
_GAPS, _ROUNDS = 100, 5
_SYSTEMS = [f"{a}-{b}" for a in ("billing", "ledger", "search", "mail") for b in ("db", "api")]
_ROUTES = [
    "/entities",
    "/entities?entity_type=person",
    "/entities?search=ledger",
    "/entities/{hub}",
    "/graph",
    "/graph?around={hub}&limit=50",
    "/health/memories",
]
_PAGES = ["", "entities/", "entities/graph/", "entities/{hub}/", "health/"]

# A copy's id follows all earlier ones. A name that the first notes hold once is a new entity in
# each copy, and the others are mentioned again and again.
_COPY = """overlay(md5({0}::text || '{round}') PLACING '7fffff{round:06}' FROM 1)::uuid"""
_ENTITY = """CASE WHEN {0} IN (TABLE common) THEN {0} ELSE md5({0}::text || '{round}')::uuid END"""
_RENEWED = "md5({0}::text || '{round}')"
_COPIED: dict[type[Model], dict[str, str]] = {
    Memory: {"id": _COPY, "duplicate_key": _RENEWED, "attempt_key": "NULL"},
    Settled: {"memory_id": _COPY},
    Link: dict.fromkeys(["id", "source_id", "target_id"], _COPY),
    Ruling: dict.fromkeys(["id", "memory_id", "other_id"], _COPY),
    Mention: {"memory_id": _COPY, "entity_id": _ENTITY, "name_id": _ENTITY},
    EntityRelation: {"id": _COPY, "evidence_id": _COPY, "source_id": _ENTITY, "target_id": _ENTITY},
}


@click.command()
@click.argument("sentences", type=click.Path(exists=True, path_type=Path))
@click.option("--sizes", default=(6000, 100_000), type=(int, int))
@KEEP
def growth(sentences: Path, sizes: tuple[int, int], keep: Path | None) -> None:
    """Time for each request, and in brackets the server's processor time, at two sizes."""
    with with_database(keep) as server:
        found = [_measure(server, _filled(server, sentences, size), size) for size in sizes]
    click.echo("".join(f"{size:>16,}" for size in sizes))
    for name in found[0]:
        click.echo("".join(f"{each[name]:>16}" for each in found) + f"  {name}")


def _filled(server: Server, sentences: Path, size: int) -> Client:
    agent = server.agent(f"grown-{size}")
    if agent.send("GET", "/stats")["memory_count"]:
        return agent
    real = list(dict.fromkeys(json.loads(sentences.read_bytes())))[: _FIRST // 3]
    # Questions that find nothing now, and are all answered later.
    for text in real[:_GAPS]:
        agent.search(text[:200])
    chance = random.Random(0)
    related = [
        f"INC-{number} affects {one}. {one} depends on {other}."
        for number in range(_FIRST // 3)
        for one, other in [chance.sample(_SYSTEMS, 2)]
    ]
    texts = [*real, *related, *notes.templated(_FIRST - len(real) - len(related))]
    agent.load([{"content": text} for text in texts])
    agent.settle()
    with tenant_context(Tenant.objects.get(slug=f"grown-{size}")):
        multiply(range(1, size // _FIRST))
    return agent


def multiply(rounds: range) -> None:
    """Each round copies all that is there now. The copies are in no search index."""
    with transaction.atomic():
        execute("""
            CREATE TEMP TABLE common ON COMMIT DROP AS
            SELECT entity_id FROM memory_mention GROUP BY 1 HAVING count(*) > 1
        """)
        for model, renewed in _COPIED.items():
            table, names = model._meta.db_table, columns_of(model)
            execute(f"CREATE TEMP TABLE own AS TABLE {table}")
            for round in rounds:
                values = (renewed.get(name, "{0}").format(name, round=round) for name in names)
                rows = f"SELECT {', '.join(values)} FROM own"
                execute(f"INSERT INTO {table} ({', '.join(names)}) {rows}")
            execute("DROP TABLE own")
    execute("VACUUM ANALYZE")


def _measure(server: Server, agent: Client, size: int) -> dict[str, str]:
    agent.settle()
    hub = agent.send("GET", "/entities?limit=1")[0]["id"]
    found = {}
    for route in _ROUTES:
        found[f"GET {route}"] = _cost(server, partial(agent.send, "GET", route.format(hub=hub)))
    console = operator_of(server)

    def show(page: str) -> None:
        console.get(f"t/grown-{size}/{page.format(hub=hub)}").raise_for_status()

    return found | {f"Page /{page}": _cost(server, partial(show, page)) for page in _PAGES}


def _cost(server: Server, request: Callable[[], object]) -> str:
    request()
    timings, before = Timings(), sum(server.processor_seconds().values())
    for _ in range(_ROUNDS):
        with timings.measure():
            request()
    used = 1000 * (sum(server.processor_seconds().values()) - before) / _ROUNDS
    return f"{timings.percentile(50):.0f} ({used:.0f}) ms"
