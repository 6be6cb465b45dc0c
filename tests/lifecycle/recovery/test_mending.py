from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection

from core.errors import Conflict
from core.maintenance import execute
from lifecycle.recovery import compaction, live_copy, staged_schema
from tests.api import at, ids, ok
from tests.conftest import inside
from tests.lifecycle.erasure.steps import erase, suppress
from tests.lifecycle.erasure.test_erasure import lost_erasure  # noqa: F401
from tests.lifecycle.erasure.test_marker import planted  # noqa: F401
from tests.lifecycle.recovery.steps import faults, fleetlore, run_sql, schema_of
from tests.serving.usage import connect
from tests.settings import folder

QUERIES = ["who owns ledger-db?", "cold storage", "filler words", "why did the invoice run fail?"]
INDEX = """
    SELECT t::text FROM memory_posting t
    UNION ALL SELECT (term, visibility, fleet_id, agent_id, memories, occurrences)::text
        FROM memory_termcount
    UNION ALL SELECT (memory_id, space)::text FROM memory_embedding
    UNION ALL SELECT (memory_id, entity_id, name)::text FROM memory_mention
    UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema() ORDER BY 1
"""
# PostgreSQL moves the casts in a definition that it has read back.
DEFINITIONS = """
    SELECT regexp_replace(indexdef, '::[a-z ]+|[][()]', '', 'g') FROM pg_indexes
    UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
    UNION ALL SELECT pg_get_triggerdef(oid) || tgenabled::text FROM pg_trigger
        WHERE NOT tgisinternal
    UNION ALL SELECT (oid::regclass, relpersistence, reloptions)::text FROM pg_class
        WHERE relkind IN ('r', 'S') ORDER BY 1
"""
DAMAGE = """
    DELETE FROM memory_posting WHERE term LIKE 'b%';
    INSERT INTO memory_posting (term, impact, memory_id) VALUES ('ghost', 1, gen_random_uuid());
    UPDATE memory_termcount SET memories = memories + 3 WHERE term LIKE 'c%';
    DELETE FROM memory_termcount WHERE term LIKE 'l%';
    UPDATE memory_memory SET terms = '{"wrong": 1}' WHERE content LIKE 'The Storage team%';
    UPDATE memory_embedding SET space = 99
        WHERE memory_id = (SELECT id FROM memory_memory WHERE content LIKE '%cold storage%');
    DELETE FROM memory_mention WHERE name = 'Priya Nair';
    SET CONSTRAINTS ALL IMMEDIATE;
    DROP INDEX memory_by_age, embedding_space_{space};
"""


def files_holding(text):
    """The tests' database, which is every table, index and catalogue."""
    ((database,),) = run_sql("SELECT oid FROM pg_database WHERE datname = current_database()")
    run_sql("CHECKPOINT")
    files = (folder.postgres / "cluster" / "base" / str(database)).iterdir()
    return [file.name for file in files if text.encode() in file.read_bytes().lower()]


@pytest.mark.usefixtures("planted")
def test_the_doctor_finds_drift_and_a_rebuild_gives_the_same_search_results(acme, alice, capsys):
    alice.write("Erased, with its purge yet to come.", run_id="gone")
    suppress(acme, run_id="gone")
    assert faults() == ""
    fleetlore("rebuild", "--tenant=acme")
    index, results = run_sql(INDEX), [ids(alice.search(query)) for query in QUERIES]
    ((space,),) = run_sql("SELECT DISTINCT space FROM memory_embedding")
    run_sql(DAMAGE.replace("{space}", str(space)))

    with pytest.raises(CommandError, match="2 to fix"):
        call_command("doctor", only="data")
    printed = capsys.readouterr().out
    for named in ("stale terms: 1", "missing postings", "extra postings: 1", "wrong term counts"):
        assert named in printed
    for named in ("missing vectors: 1", "stray vectors: 1", "embedding_space_", "memory_by_age"):
        assert named in printed
    assert "fleetlore rebuild --tenant acme" in printed

    assert "Mended" in fleetlore("rebuild", "--tenant=acme")

    assert run_sql(INDEX) == index
    assert [ids(alice.search(query)) for query in QUERIES] == results
    assert faults() == ""


def test_a_rebuild_can_make_every_vector_anew(alice):
    alice.write("The queue drains at 03:00")
    run_sql("UPDATE memory_embedding SET vector = array_fill(0.05, '{384}')::halfvec")

    def by_meaning():
        return alice.search("when does the queue drain", min_similarity=0.5)

    assert by_meaning() == []
    assert "Nothing had drifted" in fleetlore("rebuild", "--tenant=acme", "--vectors")
    assert len(by_meaning()) == 1


@pytest.mark.usefixtures("lost_erasure")
def test_the_doctor_finds_what_the_database_and_the_data_folder_disagree_on(globex):
    globex.provision("x").write("Topaz has renewed.")
    erase(globex, phrase="topaz")
    (settings.ERASURES_DIR / f"{schema_of('globex')}.log").unlink()
    run_sql("SET LOCAL session_replication_role = replica; DELETE FROM audit_entry", "globex")
    run_sql("UPDATE tenants_tenant SET delete_after = now() WHERE slug = 'acme'")
    run_sql("CREATE SCHEMA tenant_stray; CREATE SCHEMA restoring_stray")

    found = faults()

    run_sql("DROP SCHEMA tenant_stray, restoring_stray")
    run_sql("ALTER TABLE memory_usage RENAME recall_count TO other")
    found += faults()
    run_sql("ALTER TABLE memory_usage RENAME other TO recall_count")
    assert "columns are missing: memory_usage.recall_count" in found
    assert "tenant_stray: It belongs to no tenant" in found
    assert "restoring_stray: It is from a restore" in found
    assert "acme: Erasures in the registry that are not applied: 1" in found
    assert "acme: It has been deleted, but no job" in found
    assert "globex: Erasures that the registry lacks" in found
    assert "globex: Its audit log is broken at entry 1 (tail_truncated)" in found


@pytest.mark.parametrize("small_bytes", [10**9, 30_000], ids=["in place", "by a copy"])
def test_compacting_takes_erased_text_out_of_the_data_files(acme, alice, monkeypatch, small_bytes):
    alice.edit(alice.write("Customer Quillon9 is leaving."), content="Quillon9 has left.")
    kept = alice.write("Onyx has renewed.")
    acme.provision("dave", label="quillon9")
    run_sql("ANALYZE memory_memory, memory_version, memory_posting, memory_termcount")

    with connect(folder) as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        suppress(acme, phrase="quillon9")
        monkeypatch.setattr(compaction, "PATIENCE_SECONDS", 0)
        assert "keeps deleted rows for" in fleetlore("compact", "--tenant=acme", status=1)
        monkeypatch.undo()
    assert files_holding("quillon9")
    monkeypatch.setattr(compaction, "SMALL_BYTES", small_bytes)
    before = run_sql(DEFINITIONS)

    assert "waited" not in fleetlore("compact", "--tenant=acme")

    assert run_sql(DEFINITIONS) == before
    assert files_holding("quillon9") == []
    assert files_holding("onyx has renewed")
    assert ids(alice.search("who renewed?")) == [kept["id"]]
    assert len(acme.audit(action="compact")) == 1


def after_each(monkeypatch, step, then):
    """On another thread, and so another connection, as a request would be."""
    real = getattr(live_copy._Copy, step)

    def followed(copy):
        real(copy)
        with ThreadPoolExecutor(1) as thread:
            thread.submit(then).result()

    monkeypatch.setattr(live_copy._Copy, step, followed)


def copy_memories():
    live_copy.replace(schema_of("acme"), "memory_memory", lambda: None)


def test_what_changes_while_a_table_is_copied_is_in_the_copy(alice, monkeypatch):
    edited, deleted = alice.write("Onyx pays monthly."), alice.write("Jade pays yearly.")
    expected = []

    def change():
        alice.edit(edited, content="Onyx pays weekly.")
        alice.write("Opal pays daily.")
        ok(alice.delete(at(deleted)), 204)
        expected.extend(run_sql("SELECT m::text FROM memory_memory m ORDER BY id"))
        connection.close()

    after_each(monkeypatch, "fill", change)
    copy_memories()

    assert len(expected) == 3
    assert run_sql("SELECT m::text FROM memory_memory m ORDER BY id") == expected


def test_a_table_that_is_altered_meanwhile_is_not_swapped(alice, monkeypatch):
    def migrate():
        run_sql("ALTER TABLE memory_memory ADD COLUMN later int")
        connection.close()

    after_each(monkeypatch, "index", migrate)
    with pytest.raises(Conflict, match="altered"):
        copy_memories()

    assert staged_schema.unfinished() == []
    assert run_sql("SELECT later FROM memory_memory") == []
    with inside():
        execute("ALTER TABLE memory_memory DROP COLUMN later")


def test_a_compaction_that_is_killed_costs_no_write_and_the_next_clears_up(alice, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(live_copy._Copy, "swap", lambda _: None)
        copy_memories()
    (side,) = staged_schema.unfinished()
    execute(f"ALTER TABLE {side}.memory_memory DROP COLUMN title")

    kept = alice.write("Onyx has renewed.")
    assert "has not finished" in str(faults())
    fleetlore("compact", "--tenant=acme")

    assert staged_schema.unfinished() == []
    assert ids(alice.search("who renewed?")) == [kept["id"]]
