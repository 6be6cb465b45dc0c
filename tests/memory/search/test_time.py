import math
from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from core.batching import flush_all
from memory.models import Memory
from tests.api import at, contents, ids, ok
from tests.conftest import inside


def now():
    return timezone.now().isoformat()


def days_ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def incidents(api, *times):
    return api.write_all([{"content": "The gateway went down", "ts_valid_start": t} for t in times])


def test_a_date_in_the_query_picks_the_event(alice):
    march, july, new_year = incidents(alice, "2024-03-10", "2024-07-02", "2025-01-01T01:00+09:00")

    for query, expected in [
        ("outage in March 2024", march),
        ("outage on 2 July 2024", july),
        ("outage in July", july),
        ("outage on 2024-12-31", new_year),
    ]:
        assert ids(alice.search(query))[0] == expected, query


def test_a_relative_date_counts_from_now_or_from_valid_at(alice):
    long_ago, yesterday, _, _ = incidents(alice, *map(days_ago, (41, 1, 0, 50)))

    assert ids(alice.search("what went down yesterday"))[0] == yesterday
    assert ids(alice.search("what went down yesterday", valid_at=days_ago(40)))[0] == long_ago


def test_a_date_in_the_memory_counts_too(alice):
    alice.write_all(["The audit is on 15 April 2031", "The audit is on 20 June 2031"])

    assert "April" in alice.search("audit on 2031-04-15")[0]["content"]


def test_having_been_written_today_does_not_bury_the_answer(alice):
    alice.write("Deploys are frozen on Fridays", ts_valid_start="2024-01-01")
    alice.write("The cafeteria serves soup")

    assert "frozen" in alice.search("are deploys frozen today?")[0]["content"]


def test_yesterday_in_an_import_is_the_day_before_it_was_said(alice):
    memory = alice.write("Keys rotated yesterday", reference_datetime="2024-03-10T15:00:00Z")

    assert memory["ts_valid_start"] == "2024-03-09T15:00:00Z"


def test_valid_at_answers_what_was_true_then(alice):
    first = alice.write("Timeout is 30 s", ts_valid_start="2024-01-01")
    second = alice.write("Timeout is 45 s", ts_valid_start="2025-01-01", supersedes_id=first["id"])
    alice.write("Timeout is 60 s", supersedes_id=second["id"])

    def true_at(moment):
        return contents(alice.search("timeout", valid_at=moment))

    assert true_at("2023-06-01") == []
    assert true_at("2024-06-01") == ["Timeout is 30 s"]
    assert true_at("2025-01-01") == ["Timeout is 45 s"]
    assert true_at(now()) == contents(alice.search("timeout")) == ["Timeout is 60 s"]


def test_a_fact_that_has_ended_ranks_below_one_that_holds(alice):
    holds = alice.write("The freeze applies", run_id="a")
    alice.write("The freeze applies", run_id="b", ts_valid_end="2020-01-01")

    assert ids(alice.search("freeze"))[0] == holds["id"]
    assert ids(alice.search("freeze", valid_at="2021-01-01")) == [holds["id"]]


def test_known_at_answers_what_we_believed_then(alice):
    before = now()
    old = alice.write("Timeout is 30 s", ts_valid_start="2024-01-01")
    between = now()
    alice.write("Timeout is 45 s", ts_valid_start="2024-06-01", supersedes_id=old["id"])

    assert alice.search("timeout", known_at=before) == []
    (believed,) = alice.search("timeout", known_at=between)
    assert (believed["content"], believed["status"]) == ("Timeout is 30 s", "active")
    in_july = {"valid_at": "2024-07-01"}
    assert contents(alice.search("timeout", known_at=between, **in_july)) == ["Timeout is 30 s"]
    assert contents(alice.search("timeout", known_at=now(), **in_july)) == ["Timeout is 45 s"]


@pytest.mark.parametrize("padding", ["", " More of the same." * 200], ids=["short", "chunked"])
def test_known_at_finds_and_shows_the_text_before_an_edit(alice, padding):
    original = "The walrus cluster is in Oslo." + padding
    memory = alice.write(original, memory_type="fact")
    alice.write("Lunch is at noon", memory_type="fact")
    then = now()
    alice.edit(memory, content="Invoices are due monthly." + padding, memory_type="plan")

    for query in ("walrus", "servers in Norway"):
        best, _ = alice.search(query, known_at=then, memory_type_filter="fact")
        assert (best["id"], best["content"], best["version"]) == (memory["id"], original, 1)
    assert "Invoices" not in str(alice.search("invoices", known_at=then))


def test_known_at_shows_a_chunk_with_the_status_that_it_had(alice):
    memory = alice.write("Filler sentence. " * 200 + "The code is ZX-81.")
    then = now()
    ok(alice.set_status(memory, "archived"))

    best = alice.search("ZX-81", known_at=then)[0]

    assert (best["status"], best["metadata"]["parent_memory_id"]) == ("active", memory["id"])
    assert len(best["content"]) <= 1000


def test_known_at_reveals_nothing_that_is_or_was_hidden(alice, bob):
    was_private = alice.write("Zircon draft", visibility="scope_agent")
    now_private, deleted = alice.write("Zircon slip"), alice.write("Zircon mistake")
    then = now()
    alice.edit(was_private, content="Zircon final", visibility="scope_team")
    alice.edit(now_private, visibility="scope_agent")
    ok(alice.delete(at(deleted)), 204)

    assert bob.search("zircon", known_at=then) == []


def test_the_tenant_chooses_what_freshness_goes_by(acme, alice):
    recent_event, old_event = incidents(alice, days_ago(1), days_ago(400))
    assert ids(acme.search("gateway"))[0] == old_event

    ok(acme.put("/settings", json={"search": {"default_profile": {"freshness_reference": 1}}}))

    assert ids(acme.search("gateway"))[0] == recent_event


def test_a_question_in_old_words_gets_the_current_answer(alice):
    first = alice.write("Sessions are stored in Memcached")
    second = alice.write("We moved them to Valkey", supersedes_id=first["id"])
    third = alice.write("They now live in PostgreSQL", supersedes_id=second["id"])
    alice.write("Sessions last an hour")

    (best,) = alice.search("Memcached sessions", top_k=1, diagnostic=True)

    assert (best["id"], best["injected"]) == (third["id"], True)
    assert best["score"] == pytest.approx(sum(best["score_parts"].values()))
    ok(alice.patch("/agents/alice/tune", json={"graph_max_hops": 0}))
    assert contents(alice.search("Memcached sessions", top_k=1)) == ["Sessions last an hour"]


def test_a_successor_must_pass_the_filters(alice):
    old = alice.write("Sessions are in Memcached", memory_type="fact")
    alice.write("Move to Valkey", memory_type="plan", supersedes_id=old["id"])

    assert alice.search("Memcached", memory_type_filter="fact") == []


def test_a_conflicted_memory_is_found_like_any_other_and_says_so(alice):
    alice.write("The automobile is blue", status="conflicted")

    assert alice.search("car colour")[0]["status"] == "conflicted"


def test_unused_memories_fade_by_type_and_pinned_ones_do_not(alice):
    task, fact, decision, pinned, used = alice.write_all(
        [
            {"content": "Rotate the keys", "memory_type": "task"},
            {"content": "Keys are in the vault", "memory_type": "fact"},
            {"content": "We chose short keys", "memory_type": "decision"},
            {"content": "Audit the keys", "memory_type": "task", "pinned": True},
            {"content": "Copy the zircon keys", "memory_type": "task"},
        ]
    )
    with inside():
        Memory.objects.update(created_at=days_ago(45))
    alice.search("zircon", top_k=1)
    flush_all()

    hits = alice.search("keys", diagnostic=True)

    odds = {hit["id"]: math.exp(hit["score_parts"]["freshness"]) for hit in hits}
    expected = {task: 0.7, fact: 0.85, decision: 0.9625, pinned: 1, used: 1}
    assert odds == pytest.approx(expected, abs=0.001)


def test_an_outdated_match_leads_to_a_long_successor(alice):
    old = alice.write("The zircon daemon handles invoices")
    alice.write_all([f"Invoices of region {n} are handled monthly" for n in range(5)])
    new = alice.write("Billing moved to a new service. " * 100, supersedes_id=old["id"])

    best = alice.search("zircon daemon invoices")[0]

    assert best["metadata"]["parent_memory_id"] == new["id"]


def test_days_are_the_writers_and_the_askers_own(alice):
    dinners = {9: "Dinner was ramen.", 10: "Dinner was tacos.", 11: "Dinner was risotto."}
    at = "2025-03-{:02}T19:30:00-08:00".format
    alice.write_all([{"content": text, "ts_valid_start": at(day)} for day, text in dinners.items()])

    def first(query, **fields):
        reply = ok(alice.post("/recall", json={"query": query} | fields))
        return reply["summary"].splitlines()[1:3]

    tenth = ['[1] 2025-03-10, "alice", trust 1', "> Dinner was tacos."]
    assert first("What was dinner on 10 March 2025?") == tenth
    assert first("dinner yesterday", reference_datetime=at(11)) == tenth
    assert first("dinner yesterday", valid_at=at(11)) == tenth
    assert first("dinner yesterday", reference_datetime="2025-03-11T01:00:00+09:00") == tenth


@pytest.mark.parametrize("hours", [-11, 12])
def test_an_asker_who_tells_no_offset_is_where_the_writer_is(alice, hours):
    noon = datetime.now(timezone.get_fixed_timezone(60 * hours)).replace(hour=12)
    lunches = ["Lunch was soup.", "Lunch was pasta.", "Lunch was curry."]
    days = [(noon - timedelta(days)).isoformat() for days in range(3)]
    alice.write_all(
        [{"content": c, "ts_valid_start": d} for c, d in zip(lunches, days, strict=True)]
    )

    assert contents(alice.search("lunch yesterday"))[0] == lunches[1]


def test_a_quote_is_dated_by_when_it_was_said(alice):
    sold = alice.write(
        "I sold the canoe yesterday.", reference_datetime="2023-05-08T23:00:00-05:00"
    )

    summary = ok(alice.post("/recall", json={"query": "canoe"}))["summary"]

    assert "[1] 2023-05-08," in summary
    assert (sold["said_at"], sold["ts_valid_start"]) == (
        "2023-05-08T23:00:00-05:00",
        "2023-05-08T04:00:00Z",
    )
