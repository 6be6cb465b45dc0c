"""Enough rows that search goes through its indexes, and has to get past what it may not show."""

import random
from statistics import fmean

from django.db import connection

from core.actor import Actor, Credential
from memory.search.leads import Leads
from memory.search.plan import plan_query
from memory.search.profile import Profile
from memory.search.ranking import rank
from memory.search.request import SearchRequest
from memory.search.resident_index import ResidentIndex
from memory.search.scope import scope_of
from memory.search.stored_index import StoredIndex
from tests.api import contents, ok
from tests.conftest import inside

WORDS = """amber badger canyon dynamo ember fjord glacier harbor igloo jasmine kettle lantern meadow
nebula orchid pepper quartz raven saddle tundra umbrella velvet walnut yonder zephyr""".split()  # noqa: SIM905


def filler(count, seed=0):
    chance = random.Random(seed)
    return [f"Service {' '.join(chance.sample(WORDS, 5))} {n}" for n in range(count)]


def test_a_reader_who_sees_little_still_gets_a_full_page(acme, alice, carol, resident_or_cold):
    carol.write_all(filler(1600))
    own = [f"Unrelated memo number {n} about {WORDS[n % 25]}" for n in range(30)]
    alice.write_all([{"content": text, "run_id": "few"} for text in own])

    assert len(set(contents(alice.search("service", top_k=10))) & set(own)) == 10
    assert len(set(contents(acme.search("service", top_k=10, run_id="few"))) & set(own)) == 10
    assert len(acme.search("service", top_k=100)) == 100

    # Deleted rows stay in the vector index, in the way of every walk.
    nearest = [hit["id"] for hit in acme.search("badger canyon", top_k=200)]
    assert ok(acme.post("/memories/bulk-delete", json={"ids": nearest})) == {"deleted": 200}
    found = acme.search("badger canyon", top_k=10)
    assert len(found) == 10
    assert not {hit["id"] for hit in found} & set(nearest)


def test_each_kind_of_match_is_found_among_many(alice, resident_or_cold):
    said = {"memory_type": "episode", "run_id": "talk", "ts_valid_start": "2021-05-04"}
    alice.write_all(
        [
            "Our automobiles are insured by Helvetia",
            "Error E4417 means that the ledger is locked",
            said | {"content": "Which depot keeps the spare turbines?"},
            said | {"content": "The green one."},
            {"content": "I adore gemstones", "metadata": {"speaker": "Ann"}},
            {"content": "A mineral arrived", "ts_valid_start": "2019-02-03"},
            *filler(1600),
        ]
    )

    for query, expected in [
        ("who covers the cars", "Our automobiles are insured by Helvetia"),
        ("service amber E4417", "Error E4417 means that the ledger is locked"),
        ("turbine depot", "The green one."),
        ("Ann jewel", "I adore gemstones"),
        ("jewel in February 2019", "A mineral arrived"),
    ]:
        reply = ok(alice.post("/search", json={"query": query, "diagnostic": True}))
        assert reply["diagnostic"]["candidates"] < 400
        assert expected in contents(reply["items"]), query


def test_a_resident_tenant_gives_the_page_of_exact_scoring(acme, alice):
    chance = random.Random(1)
    turns = [
        {
            "content": f"{speaker}: {' '.join(chance.sample(WORDS, 4))}{chance.choice('.?')}",
            "memory_type": "episode",
            "run_id": f"talk-{number // 20}",
            "metadata": {"speaker": speaker},
            "ts_valid_start": f"2023-{1 + number // 60:02}-10",
        }
        for number, speaker in enumerate(["Ann", "Ben"] * 300)
    ]
    notes = [{"content": text, "weight": chance.random()} for text in filler(300)]
    notes += [{"content": f"Ann sold her {word}"} for word in WORDS]
    notes += [{"content": f"Site memo {number}", "workspace": "site"} for number in range(5)]
    alice.write_all(turns + notes)

    shares = []
    for knobs in [{}, {"similarity_blend": 0.1}, {"workspace_weight": 20}, {"fts_weight": 1.0}]:
        for template in ["{} and {}", "What did Ann say of {}?", "Ben's {} in March 2023"] * 4:
            query = template.format(*chance.sample(WORDS, 2))
            request = SearchRequest(query=query, top_k=10, workspace="site")
            with inside():
                scope = scope_of(Actor(Credential.TENANT, "acme"), request)
                index = ResidentIndex.of(scope)
                plan = plan_query(request, index, Profile(**knobs))
                pools = index.gather(plan), StoredIndex(scope).everything(plan)
            found, exact = (rank(plan, pool, Leads(), yields=True).hits for pool in pools)
            assert pools[0].size < pools[1].size / 2
            shares.append(fmean(hit.score > exact[-1].score - 0.03 for hit in found))

    assert fmean(shares) >= 0.99


def test_old_versions_of_one_fact_do_not_empty_the_page(alice, resident_or_cold):
    old = [{"content": f"The gateway timeout is {n} s", "status": "outdated"} for n in range(300)]
    alice.write_all([*old, *filler(10)])

    assert [hit["status"] for hit in alice.search("gateway timeout")] == ["active"] * 5


def test_search_survives_a_pooler_that_swaps_its_session(alice):
    alice.write("Backups run at 02:00")
    pooled = connection.pool.get_stats()["pool_size"]
    for _ in range(pooled + 1):
        alice.search("backups")
    connection.close()
    sessions = [connection.pool.getconn() for _ in range(connection.pool.get_stats()["pool_size"])]
    for session in sessions:
        session.execute("DEALLOCATE ALL")
        connection.pool.putconn(session)

    for _ in range(2 * pooled + 1):
        assert contents(alice.search("backups")) == ["Backups run at 02:00"]
