from tests.api import contents, ok, refused
from tests.knowledge.sources.documents import EXPECTED, MARKDOWN, pdf
from tests.knowledge.sources.test_preview import preview, upload


def commit(api, facts, **fields):
    facts = [{"content": fact} if isinstance(fact, str) else fact for fact in facts]
    return api.post("/ingest/commit", json={"facts": facts} | fields)


def test_a_preview_is_committed_as_cited_memories_and_undone(acme, alice, bob):
    found = ok(upload(alice, "policy.pdf", pdf(EXPECTED[:1], EXPECTED[1:2])))

    run = ok(commit(alice, found["facts"], doc_hash=found["doc_hash"]))

    hit = bob.search("who signs off repayments")[0]
    assert (hit["source_uri"], hit["run_id"], hit["agent_id"]) == (
        "policy.pdf",
        run["run_id"],
        "alice",
    )
    assert hit["metadata"] == {"source": "ingest", "page": 2, "doc_hash": found["doc_hash"]}
    assert (run["memories_created"], len(acme.audit(action="create", resource_type="memory"))) == (
        2,
        2,
    )

    alice.write("My own note", run_id=run["run_id"])
    refused(bob.post(f"/ingest/undo/{run['run_id']}"), 403)
    assert ok(alice.post(f"/ingest/undo/{run['run_id']}"))["deleted"] == 2
    assert contents(bob.list()) == ["My own note"]
    refused(alice.post(f"/ingest/undo/{run['run_id']}"), 404)


def test_ingesting_again_adds_only_what_is_new(alice):
    first = ok(commit(alice, ok(preview(alice, content=MARKDOWN))["facts"]))

    again = ok(commit(alice, [*EXPECTED, "New", "New"]))

    assert (again["memories_created"], again["skipped_duplicates"]) == (1, 5)
    ok(alice.post(f"/ingest/undo/{again['run_id']}"))
    assert sorted(memory["id"] for memory in alice.list()) == sorted(first["memory_ids"])


def test_each_fact_is_governed_like_any_write(acme, alice):
    acme.configure(governance={"pii": {"actions": {"credit_card": "refuse"}}})

    run = ok(
        commit(
            alice, ["Card 4111 1111 1111 1111", {"content": "Fine", "quote": "dana@example.com"}]
        )
    )

    assert [(error["index"], error["code"]) for error in run["errors"]] == [(0, "PII_REFUSED")]
    assert alice.list()[0]["metadata"]["quote"] == "«EMAIL»"
    assert len(acme.audit(action="refuse")) == 1
    refused(commit(alice, ["x"], fleet_id="sales"), 403)
    refused(preview(acme.provision("idle", trust=0), content=MARKDOWN), 403)


def test_a_tenant_key_ingests_as_an_agent_of_its_own(acme, alice):
    run = ok(commit(acme, [f"Fact {number}" for number in range(130)], fleet_id="ops"))

    assert {memory["agent_id"] for memory in alice.list()} == {"ingest-agent"}
    assert ok(acme.post(f"/ingest/undo/{run['run_id']}"))["deleted"] == 130
