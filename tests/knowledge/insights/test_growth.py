"""Entities and health read a bounded part of a large tenant. Here the bounds are made small."""

import pytest
from django.db import connection, transaction

from bench.growth import multiply
from core.actor import Actor, Credential
from knowledge.entities import profiles, summaries
from knowledge.insights import census, health
from knowledge.insights.health import health_of
from tests.api import ok
from tests.conftest import inside
from tests.knowledge.facts.steps import settle

ADMIN = Actor(Credential.TENANT, tenant_id="acme")
ROWS_READ = """
    SELECT sum(seq_tup_read + idx_tup_fetch)::int FROM pg_stat_xact_user_tables
    WHERE schemaname = current_schema()
"""


@pytest.fixture(autouse=True)
def small_bounds(monkeypatch):
    monkeypatch.setattr(summaries, "LATEST", 8)
    monkeypatch.setattr(census, "SAMPLED", 100)
    for module in (census, health):
        monkeypatch.setattr(module, "MOST_COUNTED", 100)


def incidents(api, count):
    api.write_all([f"INC-{100 + n} affects ledger-db, which uses mail-api." for n in range(count)])
    settle()


def test_every_entity_is_listed_once_and_counts_say_where_they_stop(alice, bob):
    alice.write("Priya Nair owns billing-db.")
    bob.write("Omar Haddad owns secret-db.", visibility="scope_agent")
    incidents(alice, 20)

    def listed(**params):
        return ok(alice.get("/entities", params=params))

    pages = [listed(limit=4, offset=offset) for offset in range(0, 28, 4)]
    names = [each["canonical_name"] for page in pages for each in page]
    assert names[:2] == ["ledger-db", "mail-api"]
    expected = ["Priya Nair", "billing-db", *names[:2], *(f"INC-{100 + n}" for n in range(20))]
    assert sorted(names) == sorted(expected)
    counts = [(each["memory_count"], each["count_is_capped"]) for each in pages[0]]
    assert counts == [(10, True), (10, True), (1, False), (1, False)]
    for wanted in ({"search": "ya nai"}, {"entity_type": "person"}):
        assert [each["canonical_name"] for each in listed(**wanted)] == ["Priya Nair"]
    assert len(listed(entity_type="identifier", offset=15)) == 5
    graph = ok(alice.get("/graph"))
    assert (len(graph["nodes"]), len(graph["edges"]), graph["truncated"]) == (24, 22, False)


def test_four_times_the_memories_are_not_more_rows_to_read(alice):
    incidents(alice, 50)
    alice.write("Never deploy on a Friday.", pinned=True)

    def rows_read(call):
        with transaction.atomic(), connection.cursor() as cursor:
            # As the planner would choose if the tables had more than a few pages.
            cursor.execute("SET LOCAL enable_seqscan = off")
            (before,) = cursor.execute(ROWS_READ).fetchone()
            call()
            return cursor.execute(ROWS_READ).fetchone()[0] - before

    calls = [
        lambda: profiles.list_entities(actor=ADMIN, limit=5),
        lambda: profiles.get_graph(actor=ADMIN, limit=5),
        lambda: health_of(ADMIN),
    ]
    with inside():
        multiply(range(1, 25))
        small = list(map(rows_read, calls))
        multiply(range(25, 28))
        large = list(map(rows_read, calls))
        report = health_of(ADMIN)

    assert all(0 < more < 1.5 * few for few, more in zip(small, large, strict=True)), (small, large)
    assert report.is_estimated
    assert report.health.live_memories == pytest.approx(5100, rel=0.5)
    assert report.usage_data.pinned_memories == 100
