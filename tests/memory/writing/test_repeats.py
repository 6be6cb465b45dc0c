"""A repeat is a write in which nothing stated differs."""

from tests.api import contents, ok, refused
from tests.knowledge.facts.steps import settle

TEXT = "Is allergic to peanuts"
DIFFERENCES = [
    {},
    {"content": TEXT.upper()},
    {"run_id": "r"},
    {"workspace": "w"},
    {"ts_valid_start": "2026-01-01T00:00:00Z"},
    {"ts_valid_end": "2099-01-01T00:00:00Z"},
    {"expires_at": "2099-01-01T00:00:00Z"},
    {"pinned": True},
    {"visibility": "scope_agent"},
    {"visibility": "scope_org"},
    {"source_uri": "crm:1"},
    *({"metadata": {"order_id": n}} for n in (1, 2, "1", True)),
    *({"metadata": {"user_id": id}} for id in (1, 2, "ann@example.com", "bob@example.com")),
]
ITEMS = [{"content": TEXT} | difference for difference in DIFFERENCES]


def test_any_difference_is_stored_and_no_repeat_is(acme, alice):
    stored = [alice.write(**item)["id"] for item in ITEMS[:8]] + alice.write_all(ITEMS[8:])

    assert [each["duplicate_of"] for each in ok(alice.bulk(ITEMS))["results"]] == stored
    same = {"pinned": False, "metadata": {}, "visibility": "scope_team", "fleet_id": "ops"}
    refused(alice.post("/memories", json={"content": TEXT} | same), 409, "DUPLICATE_MEMORY")
    notes = [item | {"agent_id": "import"} for item in ITEMS]
    notes += [notes[0] | {"created_at": day} for day in ("2025-01-01", "2025-01-02")]
    for status in ("imported", "present"):
        results = ok(acme.post("/import/notes", json={"notes": notes}))["results"]
        assert {result["status"] for result in results} == {status}


def test_an_attempts_id_that_is_used_again_drops_nothing(alice):
    for key, value in (("user_id", "u1"), ("user_id", "u2"), ("order", 1), ("order", 2)):
        item = {"content": TEXT, "metadata": {key: value}}
        (result,) = ok(alice.bulk([item], attempt="same"))["results"]
        assert result["status"] == "created"

    alice.edit(result, metadata={"order": 3})
    assert ok(alice.bulk([item], attempt="same"))["results"][0]["status"] == "duplicate_attempt"


def test_a_fact_is_ingested_again_for_other_readers_or_from_another_source(alice):
    differences = [{"visibility": "scope_agent"}, {}, {"url": "https://a.example"}, {"run_id": "r"}]
    for expected in (1, 0):
        for difference in differences:
            body = {"facts": [{"content": TEXT}]} | difference
            assert ok(alice.post("/ingest/commit", json=body))["memories_created"] == expected


def test_no_clean_up_or_redaction_run_makes_two_memories_one(acme, alice):
    texts = ["The link carries 100 Mb per second.", "The link carries 100 MB per second."]
    texts += ["To list them, run ls -r", "To list them, run ls -R"]
    alice.write_all(texts)
    alice.write_all([{"content": TEXT, "metadata": {"order": f"ORD-{n}"}} for n in (1, 2)])
    settle()
    ok(acme.post("/crystallize", json={}))
    settle()
    acme.configure(governance={"pii": {"patterns": [{"name": "order", "regex": r"ORD-\d"}]}})
    ok(acme.post("/redaction/runs", json={"dry_run": False}), 202)
    settle()

    assert sorted(contents(alice.list(status="active"))) == sorted([*texts, TEXT, TEXT])
    assert [m["metadata"] for m in alice.list()[:2]] == [{"order": "«ORDER»"}] * 2


def test_a_claims_value_keeps_its_case(alice):
    for unit in ("Mb", "MB"):
        source = alice.write(f"The link speed is 100 {unit}.", memory_type="episode")
        claim = {"subject": "link", "predicate": "speed", "value": f"100 {unit}"}
        cited = {"source_id": source["id"], "quote": source["content"]}
        assert ok(alice.post("/claims", json=claim | cited), 201)
