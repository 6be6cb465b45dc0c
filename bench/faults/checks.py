"""What must hold afterwards. Each check yields the promises that it finds broken."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import psycopg

from bench.faults.ledger import TOP, Ledger, Written, memory_of
from bench.faults.writers import Doors
from memory.writing.chunking import CHUNK_ABOVE

Database = psycopg.Connection[Any]

_OWED = """
    SELECT kind FROM public.core_job WHERE (failed_at IS NOT NULL) = %s
    AND (run_after <= now() OR attempts > 0 OR last_error <> '')
"""
_ROWS_THAT_MUST_NOT_BE = {
    "chunks are orphaned": """
        SELECT id FROM memory_memory chunk WHERE parent_id IS NOT NULL AND NOT EXISTS (
            SELECT FROM memory_memory WHERE id = chunk.parent_id AND child_count > 0)
    """,
    "memories have too few chunks, or too many": f"""
        SELECT id FROM memory_memory whole WHERE parent_id IS NULL AND (
            child_count <> (SELECT count(*) FROM memory_memory WHERE parent_id = whole.id)
            OR (child_count > 0) <> (length(content) > {CHUNK_ABOVE}))
    """,
    "passages lack their vector": """
        SELECT id FROM memory_memory WHERE deleted_at IS NULL AND (embedding_pending
        OR child_count = 0 AND id NOT IN (SELECT memory_id FROM memory_embedding))
    """,
    "memories were never settled by their job": """
        SELECT id FROM memory_memory
        WHERE parent_id IS NULL AND id NOT IN (SELECT memory_id FROM memory_settled)
    """,
}


def owed_jobs(database: Database, *, failed: bool = False) -> list[str]:
    """Those that are only planned, for tomorrow or later, are not owed."""
    return [kind for (kind,) in database.execute(_OWED, [failed])]


def of_jobs(database: Database) -> Iterator[str]:
    yield from _unless_none("jobs are unfinished", owed_jobs(database))
    yield from _unless_none("jobs have failed", owed_jobs(database, failed=True))


def enter(database: Database, tenant_id: str) -> None:
    path = "SELECT set_config('search_path', schema_name, false) FROM public.tenants_tenant"
    database.execute(f"{path} WHERE slug = %s", [tenant_id])


def of_rows(database: Database, ledger: Ledger) -> Iterator[str]:
    """In the tenant that was entered. Every write is retried to the end, so none is in doubt."""
    wholes = "SELECT id::text, content FROM memory_memory WHERE parent_id IS NULL"
    stored = set(database.execute(f"{wholes} AND deleted_at IS NULL"))
    told = {(each.id, each.content) for each in ledger.kept}
    yield from _unless_none("acknowledged writes are lost", [id for id, _ in told - stored])
    yield from _unless_none("memories are surplus", [id for id, _ in stored - told])

    left = ledger.erased & {id for id, _ in database.execute(wholes)}
    yield from _unless_none("erased memories are still stored", left)

    entries = "SELECT resource_id FROM audit_entry WHERE action IN ('create', 'reinforce')"
    audited = Counter(id for (id,) in database.execute(f"{entries} AND resource_type = 'memory'"))
    due = Counter(each.id for each in ledger.written)
    yield from _unless_none("writes are not audited", due - audited)
    yield from _unless_none("audit entries are surplus", audited - due)

    for trouble, query in _ROWS_THAT_MUST_NOT_BE.items():
        yield from _unless_none(trouble, [str(id) for (id,) in database.execute(query)])


def of_replies(ledger: Ledger) -> Iterator[str]:
    for reply, count in ledger.wrong_replies.items():
        yield f"{count} replies were wrong: {reply}"
    yield from _unless_none(f"writes were not in the top {TOP} at once", ledger.not_found_at_once)

    written = {each.id: each for each in ledger.written}
    leaked = [
        id
        for reader, id in ledger.given_at
        if id not in written or not (written[id].is_shared or written[id].author == reader)
    ]
    yield from _unless_none("memories were given to one who may not read them", leaked)
    risen = [id for (_, id), at in ledger.given_at.items() if at > ledger.removed_at.get(id, at)]
    yield from _unless_none("memories were given after their removal", risen)


def of_search(doors: Mapping[str, Doors], ledger: Ledger) -> Iterator[str]:
    """Each author asks the web process that did not take the write, and both for what has gone."""

    def hits(memory: Written, door: httpx.Client) -> list[dict[str, Any]]:
        found = door.post("/search", json=memory.query).raise_for_status().json()["items"]
        return [hit for hit in found if memory_of(hit) == memory.id]

    def is_found(memory: Written) -> bool:
        found = hits(memory, doors[memory.author][memory.door - 1])
        return any(hit["similarity"] is not None for hit in found)

    with ThreadPoolExecutor(3) as threads:
        verdicts = zip(ledger.kept, threads.map(is_found, ledger.kept), strict=True)
        missed = [each.id for each, verdict in verdicts if not verdict]
    yield from _unless_none(f"writes are not found with their vector in the top {TOP}", missed)
    removed = [each for each in ledger.written if each.id in ledger.removed_at]
    risen = [each.id for each in removed if any(hits(each, door) for door in doors[each.author])]
    yield from _unless_none("removed memories are found", risen)


def of_chain(admin: httpx.Client) -> Iterator[str]:
    verdict = admin.get("/audit-log/verify").raise_for_status().json()
    if not verdict["valid"] or verdict["truncated"]:
        yield f"The audit chain does not verify: {verdict}"


def _unless_none(trouble: str, found: Collection[str]) -> Iterator[str]:
    if found:
        yield f"{len(found)} {trouble}, such as {min(found)}."
