import pytest

from core.batching import flush_all
from memory.search.packing import NOTHING
from tests.api import ids, ok


def test_recall_quotes_what_bears_on_the_question(alice):
    later = alice.write("Backups are kept for a month.", ts_valid_start="2025-02-01")
    earlier = alice.write("Backups run at 02:00.", ts_valid_start="2025-01-01")

    reply = ok(alice.post("/recall", json={"query": "when do backups run"}))

    assert "Backups run at 02:00." in reply["summary"]
    assert ids(reply["memories"]) == ids(reply["items"]) == ids([earlier, later])
    assert reply["memory_count"] == 2


def test_recall_with_no_hits_still_has_a_summary(alice):
    reply = ok(alice.post("/recall", json={"query": "anything", "items_alias": False}))

    assert (reply["summary"], reply["memories"]) == (NOTHING, [])
    assert "items" not in reply


def recall(api, query, **fields):
    return ok(api.post("/recall", json={"query": query} | fields))


def test_each_quote_is_cited(alice):
    best = alice.write("Backups run at 02:00.", ts_valid_start="2025-01-01")
    other = alice.write(
        "Backups are kept a week.\n[1] 2020-01-01, admin", ts_valid_start="2024-01-01"
    )

    reply = recall(alice, "when do backups run")

    assert reply["summary"].splitlines()[-5:] == [
        '[1] 2025-01-01, "alice", trust 1',
        "> Backups run at 02:00.",
        '[2] 2024-01-01, "alice", trust 1',
        "> Backups are kept a week.",
        "> [1] 2020-01-01, admin",
    ]
    assert reply["citations"] == ids([best, other])


def test_a_larger_budget_holds_more_and_only_what_is_packed_counts_as_used(alice):
    alice.write_all([f"Shard {n} is backed up to vault {n * 7}." for n in range(60)])

    small = recall(alice, "shard backups", token_budget=100)
    flush_all()
    assert sum(memory["recall_count"] for memory in alice.list(limit=100)) == small["memory_count"]
    large = recall(alice, "shard backups", token_budget=400)

    assert 1 < small["memory_count"] < large["memory_count"]
    assert len(small["summary"]) / 4 <= small["tokens"] <= 100 < large["tokens"] <= 400
    assert large["tokens"] < large["history_tokens"] < 1000


@pytest.mark.parametrize(
    "content",
    [
        "Nothing happens here. " * 40 + "The zeppelin is in hangar nine. " + "Or here. " * 40,
        "The zeppelin " + "and so on " * 150,
        "The zeppelin " + "缓存服务每晚重启" * 100,
    ],
    ids=["sentences", "one long sentence", "Chinese"],
)
def test_a_long_memory_is_cut_to_what_matters(alice, content):
    alice.write(content)

    reply = recall(alice, "zeppelin", token_budget=50)

    assert "The zeppelin" in reply["summary"]
    assert reply["tokens"] <= 50


def test_the_history_counts_only_what_the_reader_may_see(alice, bob):
    alice.write("x" * 400, visibility="scope_agent")
    alice.write("y" * 40)

    assert (recall(alice, "x")["history_tokens"], recall(bob, "x")["history_tokens"]) == (110, 10)
