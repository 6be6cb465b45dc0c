import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.batching import flush_all
from tests.api import at, contents, ids, ok, refused


def test_cursors_visit_each_memory_once_while_others_come_and_go(alice):
    written = alice.write_all([f"Note {n}" for n in range(10)])
    seen, params = [], {"limit": 3}

    while True:
        page = ok(alice.get("/memories", params=params))
        seen += ids(page["items"])
        if page["next_cursor"] is None:
            break
        params["cursor"] = page["next_cursor"]
        alice.write(f"Newcomer {len(seen)}")
        ok(alice.delete(at(page["items"][-1])), 204)

    assert seen == written[::-1]


def test_a_cursor_needs_the_default_order_and_must_be_ours(alice):
    alice.write_all(["One", "Two"])
    cursor = ok(alice.get("/memories", params={"limit": 1}))["next_cursor"]

    refused(alice.get("/memories", params={"cursor": cursor, "order": "asc"}), 400)
    for forged in ("nonsense", "YSBi", "é"):
        refused(alice.get("/memories", params={"cursor": forged}), 400)


@pytest.fixture
def cast(alice, bob):
    first = alice.write("A", memory_type="task", weight=0.2, run_id="r1", workspace="web")
    bob.write("B", memory_type="fact", weight=0.9, status="pending")
    last = alice.write("C", memory_type="plan", weight=0.5, visibility="scope_agent")
    return first, last


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, "CBA"),
        ({"order": "asc"}, "ABC"),
        ({"sort": "weight"}, "BCA"),
        ({"offset": 1, "limit": 1}, "B"),
        ({"agent_id": "alice"}, "CA"),
        ({"agent_id": "alice", "written_by": "bob"}, "B"),
        ({"scope": "agent"}, "CA"),
        ({"scope": "fleet", "agent_id": "alice"}, "CBA"),
        ({"fleet_id": "ops"}, "CBA"),
        ({"memory_type": "task"}, "A"),
        ({"exclude_memory_types": "task,plan"}, "B"),
        ({"exclude_memory_types": ["task", "fact"]}, "C"),
        ({"status": "pending"}, "B"),
        ({"visibility": "scope_agent"}, "C"),
        ({"run_id": "r1"}, "A"),
        ({"workspace": "web"}, "A"),
        ({"weight_min": 0.5}, "CB"),
        ({"weight_max": 0.5}, "CA"),
    ],
)
def test_filters_and_orders(alice, cast, params, expected):
    assert "".join(contents(alice.list(**params))) == expected


def test_filtering_by_creation_time(alice, cast):
    after, before = (memory["created_at"] for memory in cast)

    assert contents(alice.list(created_after=after, created_before=before)) == ["B"]


def test_sorting_by_use(alice, cast):
    alice.search("B", written_by="bob")
    flush_all()

    assert contents(alice.list(sort="recall_count")) == ["B", "C", "A"]


def test_own_scope_needs_an_agent(acme):
    refused(acme.get("/memories", params={"scope": "agent"}), 400)


def test_stats(alice, cast):
    ok(alice.delete(at(cast[0])), 204)
    expected = {
        "total": 2,
        "by_type": {"fact": 1, "plan": 1},
        "by_agent": {"alice": 1, "bob": 1},
        "by_status": {"active": 1, "pending": 1},
    }

    assert ok(alice.get("/memories/stats")) == expected
    with_deleted = ok(alice.get("/memories/stats", params={"include_deleted": True}))
    assert with_deleted == expected | {"deleted": 1, "total_including_deleted": 3}


def test_a_longer_page_takes_no_more_queries(alice):
    alice.write_all([f"Note {n}" for n in range(20)])

    def queries(limit):
        with CaptureQueriesContext(connection) as captured:
            assert len(alice.list(limit=limit)) == limit
        return len(captured)

    assert 0 < queries(1) == queries(20)
