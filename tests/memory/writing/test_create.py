import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api import contents, ok, refused
from tests.conftest import everything_stored


def test_a_memory_keeps_all_that_it_was_given(alice, bob):
    fields = {
        "title": "Backups",
        "memory_type": "decision",
        "status": "confirmed",
        "visibility": "scope_org",
        "weight": 0.8,
        "metadata": {"nested": {"list": [1, "two", None, True, 2.5, 10**30]}},
        "source_uri": "https://wiki.example/backups",
        "run_id": "run-1",
        "workspace": "infra",
        "predicate": "runs_at",
        "object_value": "02:00",
        "ts_valid_start": "2025-01-01T00:00:00Z",
        "ts_valid_end": "2026-01-01T00:00:00Z",
        "expires_at": "2999-01-01T00:00:00Z",
    }
    content = "  Backups run at 02:00\r\n'); DROP TABLE %s; -- 🙂 "

    written = alice.write(content, origin={"turns": 3, "source": "sdk"}, **fields)

    read = bob.read(written)
    assert read | written == read
    assert read | fields | {"content": content, "agent_id": "alice", "fleet_id": "ops"} == read
    assert read["content_hash"] == hashlib.sha256(content.encode()).hexdigest()
    assert read["system_metadata"] == {"origin": {"turns": 3, "source": "sdk"}}
    assert read["embedding_stats"]["dimensions"] == 384


def test_defaults(alice):
    memory = alice.write("x")

    assert (memory["status"], memory["visibility"]) == ("active", "scope_team")
    assert (memory["weight"], memory["version"], memory["tenant_id"]) == (0.5, 1, "acme")


@pytest.mark.parametrize(
    ("content", "memory_type"),
    [
        ("The gateway listens on port 8443.", "fact"),
        ("Closed accounts are kept for a year.", "fact"),
        ("We decided to use PostgreSQL for the ledger.", "decision"),
        ("Dana prefers short status updates.", "preference"),
        ("TODO: rotate the staging certificates", "task"),
        ("We plan to move billing to the new cluster in May.", "plan"),
        ("Restarted the billing worker.", "action"),
        ("Checkout went down for ten minutes.", "episode"),
    ],
)
def test_the_type_is_drawn_from_the_wording(alice, content, memory_type):
    assert alice.write(content)["memory_type"] == memory_type


def test_caura_type_aliases_are_stored_as_facts(alice):
    assert alice.write("We decided it", memory_type="commitment")["memory_type"] == "fact"


@pytest.mark.parametrize(
    ("content", "title"),
    [
        ("Backups run at 02:00.", "Backups run at 02:00"),
        ("\n## Failover runbook\n\nFirst, page the owner.", "Failover runbook"),
        (
            "The cache runs v2.4.1 of Valkey. It restarts nightly.",
            "The cache runs v2.4.1 of Valkey",
        ),
        ("word " * 40, "word " * 14 + "word…"),
        ("---", "---"),
    ],
)
def test_the_title_is_the_first_heading_or_sentence(alice, content, title):
    assert alice.write(content)["title"] == title


def test_times_are_kept_in_utc(alice):
    memory = alice.write(
        "New year", ts_valid_start="2025-01-01T01:00+09:00", expires_at="2999-05-01"
    )

    assert memory["ts_valid_start"] == "2024-12-31T16:00:00Z"
    assert memory["expires_at"] == "2999-05-01T00:00:00Z"


def test_without_persist_nothing_is_stored(acme):
    before = everything_stored()

    preview = acme.write("Mail ops@example.com", agent_id="new", fleet_id="ops", persist=False)

    assert preview["content"] == "Mail «EMAIL»"
    assert everything_stored() == before


def test_an_exact_repeat_is_refused_and_reinforces_the_original(acme, alice):
    original = alice.write("Retries are safe")

    for _ in range(20):
        error = refused(alice.post("/memories", json={"content": "Retries are safe\n"}), 409)

    assert error["code"] == "DUPLICATE_MEMORY"
    assert error["message"] == f"Duplicate memory exists: {original['id']}"
    assert error["details"]["existing_id"] == original["id"]
    (stored,) = alice.list()
    assert (stored["weight"], stored["recall_count"], stored["version"]) == (1, 20, 1)
    assert len(acme.audit(action="reinforce")) == 20


@pytest.mark.parametrize("other", [{"run_id": "second"}, {"ts_valid_start": "2025-02-02"}])
def test_the_same_words_at_another_time_or_in_another_run_are_new(alice, other):
    assert alice.write("Thanks!")["id"] != alice.write("Thanks!", **other)["id"]


def test_what_was_retired_can_be_said_again(alice):
    first = alice.write("The timeout is 30 s")
    second = alice.write("The timeout is 45 s", supersedes_id=first["id"])

    alice.write("The timeout is 30 s", supersedes_id=second["id"])

    assert contents(alice.search("timeout")) == ["The timeout is 30 s"]


def test_similar_is_not_the_same(alice):
    texts = ["Shard 12 is read-only", "Shard 13 is read-only"]
    texts += ["Retries are safe", "Retries are not safe"]

    for text in texts:
        alice.write(text, write_mode="strong")

    assert sorted(contents(alice.search("shard retries"))) == sorted(texts)


def test_repeating_a_private_note_gives_no_hint_of_it(alice, bob):
    secret = alice.write("The vault code changed", visibility="scope_agent")

    own = bob.write("The vault code changed", visibility="scope_agent")

    assert secret["id"] not in str(own)
    assert alice.read(secret)["weight"] == 0.5


def test_parallel_identical_writes_make_one_row(alice):
    with ThreadPoolExecutor(8) as threads:
        replies = list(
            threads.map(lambda _: alice.post("/memories", json={"content": "Only once"}), range(8))
        )

    assert sorted(reply.status_code for reply in replies) == [201] + [409] * 7
    (stored,) = alice.list()
    losers = [reply.json() for reply in replies if reply.status_code == 409]
    assert {loser["error"]["details"]["existing_id"] for loser in losers} == {stored["id"]}


def test_parallel_first_writes_register_one_agent(acme):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: acme.write(f"Note {n}", agent_id="new"), range(8)))

    assert len(ok(acme.get("/agents"))) == len(acme.audit(resource_type="agent")) == 1
