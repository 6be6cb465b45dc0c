"""Plants a marker through every feature, erases it, and looks for it in the whole database."""

import pytest
from django.conf import settings
from django.db import connection

from tests.api import at, contents, ok
from tests.conftest import everything_stored, inside, tenant_tables
from tests.knowledge.causes.steps import link, tell
from tests.knowledge.facts.steps import settle
from tests.knowledge.sources.steps import ingest
from tests.lifecycle.erasure.steps import finish, suppress, tables_holding
from tests.skills.steps import approved, proposed, report

MARKER = "Zircon-77"
KEPT = "The billing database is backed up to cold storage every night."

# These hold only ids, numbers, keyed digests and the server's own words.
WITHOUT_USERS_TEXT = """
    audit_change audit_effect governance_agentday governance_trustproposal
    audit_entry governance_redactionrun memory_bead memory_embedding memory_erasure memory_placement
    memory_remnant memory_rollback memory_ruling memory_settled memory_tombstone memory_upkeeprun
    memory_manifest memory_usage memory_watermark skills_outcome skills_skillversion_outcomes
    skills_skillversion_sources skills_use webhooks_delivery webhooks_webhook
"""


@pytest.fixture
def planted(acme, alice, bob):
    acme.configure(interviewer={"enabled": True})
    kept = alice.write(KEPT)
    fields = {"title": MARKER, "metadata": {"tags": [MARKER]}, "source_uri": f"crm:{MARKER}"}
    bob.write("Backups of the billing database are encrypted with the vault key.", **fields)
    said = alice.write(f"Priya Nair owns {MARKER}, which depends on ledger-db.")
    alice.write("The Storage team owns ledger-db.")
    alice.edit(alice.write(f"Once about {MARKER.upper()}."), content="No longer about it.")
    ok(alice.delete(at(alice.write(f"Deleted, and about {MARKER}."))), 204)
    alice.write(f"Private, and about {MARKER}.", visibility="scope_agent")
    alice.write("Filler words. " * 200 + f"At last, {MARKER}.")
    ok(ingest(alice, "Only its file's address.", uri=f"crm/{MARKER}.md"))
    alice.write("Only its labels.", run_id=f"run {MARKER}", workspace=MARKER)
    alice.write("Only its user.", user_id=MARKER)
    alice.write("Only its metadata.", metadata={"note": f"line one\n{MARKER}"})
    ok(alice.post("/memories", json={"content": MARKER}, headers={"Idempotency-Key": "k"}), 201)
    ok(alice.post("/documents", json={"collection": "c", "doc_id": "d", "data": {"to": MARKER}}))
    bead = tell(alice, f"We decided to drop {MARKER}, because it never pays.")["bead_id"]
    ok(
        link(
            alice, kept["id"], "caused_by", tell(bob, "The disk filled.")["bead_id"], reason=MARKER
        ),
        201,
    )
    event = {
        "seq": 0,
        "ts": "2026-01-01",
        "role": "user",
        "kind": "message",
        "content": f"{MARKER}?",
    }
    window = {"node_id": "n", "cursor_from": 0, "cursor_to": 0, "events": [event]}
    ok(alice.post("/interview/submit", json=window))
    claim = {"subject": MARKER, "predicate": "owner", "value": "Priya Nair", "quote": MARKER}
    ok(alice.post("/claims", json=claim | {"source_id": said["id"]}), 201)
    entity = ok(
        bob.post("/entities/upsert", json={"canonical_name": MARKER, "entity_type": "system"})
    )
    other = ok(
        bob.post("/entities/upsert", json={"canonical_name": "Atlas", "entity_type": "project"})
    )
    ends = {"from_entity_id": other["id"], "to_entity_id": entity["id"]}
    ok(bob.post("/relations/upsert", json=ends | {"relation_type": f"{MARKER} feeds"}))
    for extra in ("", " It was slow."):
        alice.write(f"We met {MARKER} about the renewal.{extra}", memory_type="episode")
    ok(alice.post("/compact/dream", json={}))
    rule = {"doc_id": MARKER.lower(), "title": "T", "scope": "tenant", "weight": "low"}
    for content in (f"Be kind to {MARKER}.", "Be kind."):
        ok(acme.post("/keystones", json=rule | {"content": content}))
    acme.provision("dave", display_name=f"For {MARKER}", label=MARKER)
    approved(acme, alice, content=f"# Steps\nCall {MARKER}.")
    proposed(alice, content="# Steps\nCall nobody.")
    approved(acme, alice, MARKER.lower())
    for host in (MARKER, "laptop"):
        beat = {"client": "c", "version": "1", "host": host, "skills": {MARKER.lower(): MARKER}}
        ok(alice.post("/heartbeat", json=beat))
    for week in ("first", "second"):
        failed = f"The invoice run for {MARKER} failed in the {week} week."
        report(alice, "failure", failed, related_ids=[bead])
    ok(alice.post("/insights/generate", json={"focus": "failures"}))
    settle()
    bob.search(f"who owns {MARKER}?")
    return kept


def test_a_marker_is_gone_from_every_table_and_the_rest_stays(acme, alice, planted, globex):
    globex.provision("x").write("Another tenant's zirconium.")
    holding = tables_holding(MARKER)
    # A new table must either get the marker above, or be named as unable to hold it.
    assert set(tenant_tables()) - holding <= set(WITHOUT_USERS_TEXT.split())

    erasure = suppress(acme, phrase=MARKER.lower())
    assert tables_holding(MARKER) == {"memory_remnant", "memory_posting", "memory_termcount"}
    # `lacks` repeats the query.
    hits = [hit | {"lacks": []} for hit in alice.search(MARKER)]
    assert MARKER not in str(hits + acme.list(include_deleted=True, limit=500))
    done = finish(acme, erasure)

    assert tables_holding("zircon-") == set()
    assert "zircon" not in everything_stored().lower()
    assert "zircon" not in "".join(f.read_text() for f in settings.ERASURES_DIR.iterdir()).lower()
    assert all(done["counts"][name] for name in ("versions", "chunks", "sources", "postings"))
    assert contents(alice.search("cold storage"))[0] == KEPT
    names = {entity["canonical_name"] for entity in ok(alice.get("/entities"))}
    assert ("ledger-db" in names, "Priya Nair" in names) == (True, False)
    assert ok(acme.get("/audit-log/verify"))["valid"]
    assert len(globex.list()) == 1


def test_erasing_everything_leaves_the_keyword_index_empty(acme, planted):
    finish(acme, suppress(acme, created_after="2020-01-01"))

    with inside(), connection.cursor() as cursor:
        cursor.execute(
            "SELECT (SELECT count(*) FROM memory_posting), count(*) FROM memory_termcount"
        )
        assert cursor.fetchone() == (0, 0)
    assert acme.list(include_deleted=True) == []
