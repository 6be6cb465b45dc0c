"""Use counts and the recall log. A read only leaves a note; the notes are saved in batches."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone
from pydantic_core import to_json

from audit import services as audit
from core import jobs
from core.actor import Actor
from core.batching import Batcher
from core.errors import Unavailable
from core.sql import columns
from governance.screening import Screen
from memory.erased.tombstones import about_the_erased
from memory.models import Memory, Recall
from memory.policy import TRIM_JOB, retention_settings

# A row that cannot be locked is being deleted.
_ADD = """
    INSERT INTO memory_usage AS stored (memory_id, recall_count, last_recalled_at)
    SELECT id, uses, now() FROM unnest(%s::uuid[], %s::int[]) AS used (id, uses)
    JOIN memory_memory USING (id) ORDER BY id FOR KEY SHARE OF memory_memory SKIP LOCKED
    ON CONFLICT (memory_id) DO UPDATE
    SET recall_count = stored.recall_count + excluded.recall_count, last_recalled_at = now()
"""
_LOGGED = [field.attname for field in Recall._meta.concrete_fields if not field.primary_key]
# As one value, since the ORM would spend more on each entry than it took to note it.
_LOG = f"""
    INSERT INTO memory_recall ({", ".join(_LOGGED)})
    SELECT {", ".join(_LOGGED)} FROM json_populate_recordset(NULL::memory_recall, %s)
"""


class _Note(NamedTuple):
    recall: Recall
    used: list[UUID]


def count_now(ids: Collection[UUID]) -> None:
    if ids:
        with connection.cursor() as cursor:
            cursor.execute(_ADD, columns(list(Counter(ids).items())))


def note_given(
    actor: Actor,
    through: str,
    memories: Sequence[Memory],
    *,
    query: str | None = None,
    took_ms: float | None = None,
    found_nothing: bool = False,
    is_use: bool = False,
) -> None:
    """Call it for every memory whose text a reply holds."""
    if not memories and query is None:
        return
    recall = Recall(
        created_at=timezone.now(),
        through=through,
        memory_ids=list(dict.fromkeys(memory.whole_id for memory in memories)),
        query=query,
        took_ms=took_ms,
        found_nothing=found_nothing,
        credential=actor.credential,
        key_id=actor.key_id,
        agent_id=actor.agent_id,
        person=actor.person,
        user_key=actor.user_key,
        request_id=actor.request_id,
    )
    _notes.add(_Note(recall, [memory.id for memory in memories] if is_use else []))
    reached = Counter(memory.user_key for memory in memories if memory.user_key)
    if reached and actor.user is None:
        transaction.on_commit(lambda: _record_reach(actor, through, reached))


@transaction.atomic
def _record_reach(actor: Actor, through: str, reached: Counter[UUID]) -> None:
    """To read users' memories without naming the user is a right, whose use is audited."""
    details = {key: {"through": through, "memories": count} for key, count in reached.items()}
    audit.record_all(actor, [audit.Event("read", "user", *each) for each in details.items()])


def recalled(agent_id: str, ids: Collection[UUID], *, before: datetime) -> set[UUID]:
    """Those of the memories that a search gave the agent in the day before."""
    if not ids:
        return set()
    since = before - timedelta(days=1)
    given = [
        recall.memory_ids
        for recall, _ in _notes.waiting()
        if recall.agent_id == agent_id and recall.query is not None and recall.created_at < before
    ]
    logged = Recall.objects.filter(agent_id=agent_id, created_at__range=(since, before))
    searches = logged.filter(query__isnull=False, memory_ids__overlap=list(ids))
    given += searches.values_list("memory_ids", flat=True)[:100]
    return set(ids) & {id for each in given for id in each}


def _save(notes: list[_Note]) -> None:
    screen = Screen("log")
    # To look for what was erased must not put it back.
    for recall in about_the_erased([note.recall for note in notes]):
        recall.query = None
    for note in notes:
        try:
            note.recall.query = note.recall.query and screen.text(note.recall.query)
        except Unavailable:
            note.recall.query = None
    rows = [{name: getattr(note.recall, name) for name in _LOGGED} for note in notes]
    with connection.cursor() as cursor:
        cursor.execute(_LOG, [to_json(rows).decode()])
    count_now([memory_id for note in notes for memory_id in note.used])
    trim_after(timezone.now() + timedelta(days=retention_settings.current().recall_log_days))


def trim_after(due: datetime) -> None:
    midnight = datetime.combine(due.date() + timedelta(days=1), time(), UTC)
    jobs.enqueue(TRIM_JOB, run_after=midnight, once=midnight.date().isoformat())


_notes = Batcher(_save)
