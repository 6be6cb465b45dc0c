"""The parts of a tenant's settings that say how memories are kept."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Literal
from uuid import UUID

from django.utils import timezone
from pydantic import Field, StrictBool

from core import jobs
from core.schema import Input
from governance import consulting
from memory.models import Memory, MemoryType
from tenants.settings import Section

RETENTION_JOB = "apply_retention"
TRIM_JOB = "trim_recall_log"
LABEL_JOB = "label_memory"
FACTS_JOB = "extract_facts"
SETTLE_JOB = "settle_memories"
BULK_SETTLE_JOB = "settle_bulk"
NIGHTLY_JOB = "tidy_nightly"

_SETTLED_AT_ONCE = 50
_FEW = 5

Days = Annotated[int, Field(strict=True, ge=1, le=36_500)]


class Retention(Input):
    days_by_type: dict[MemoryType, Days] = {}
    """Such as `{"episode": 30}`: memories of a type are deleted so long after their write."""
    recall_log_days: Days = 90
    """For how long the log of who read what is kept."""


class Chunking(Input):
    auto_chunk_enabled: StrictBool = True
    """Whether long content is cut into chunks."""


class Recall(Input):
    enabled: StrictBool = True
    """With false, `/recall` gives its hits and no summary."""


class Enrichment(Input):
    enabled: StrictBool = True
    """With false, a memory with no type is a `fact`, and no LLM labels it."""
    split_into_facts: StrictBool = True
    """Whether an LLM adds a long memory's facts to its chunks."""


class Ingest(Input):
    fetch_urls: StrictBool = True
    """Whether an ingest may name a `url` for the server to fetch."""


class Interviewer(Input):
    enabled: StrictBool = False
    """Whether agents may submit whole transcripts."""


class Upkeep(Input):
    contradictions: Literal["mark", "retire", "flag", "off"] = "mark"
    """What becomes of a fact that seems replaced. `retire` also hides some true facts.

    With `flag`, even a certain change waits for a person.
    """
    evolve_notes: StrictBool = True
    """Whether notes are linked to related ones, and learn tags from them."""
    nightly: list[Literal["crystallize", "dream"]] = []
    """The clean-ups to run at 02:00 UTC, if anything has changed."""


def tidy_next_night() -> None:
    night = (timezone.now() + timedelta(hours=22, seconds=1)).replace(hour=2, minute=0, second=0)
    jobs.enqueue(NIGHTLY_JOB, run_after=night, once=night.date().isoformat())


def retain_at(due: datetime) -> None:
    """At the full hour that follows, so that what falls due in one hour shares a job."""
    hour = due.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    jobs.enqueue(RETENTION_JOB, run_after=hour, once=hour.isoformat())


retention_settings = Section("retention", Retention)
chunking_settings = Section("chunking", Chunking)
enrichment_settings = Section("enrichment", Enrichment)
ingest_settings = Section("ingest", Ingest)
interviewer_settings = Section("interviewer", Interviewer)
recall_settings = Section("recall", Recall)
upkeep_settings = Section("upkeep", Upkeep, on_change=lambda _: enqueue_chores())


def enqueue_chores() -> None:
    """Changes call for these, and not the clock, so that an idle tenant has none."""
    if retention_settings.current().days_by_type:
        retain_at(timezone.now())
    if upkeep_settings.current().nightly:
        tidy_next_night()


def enqueue_enrichment(memories: Sequence[Memory]) -> None:
    wanted = enrichment_settings.current()
    if not memories or not wanted.enabled or consulting.tiers() is None:
        return
    each = {m: {"memory_id": str(m.id), "content_hash": m.content_hash} for m in memories}
    jobs.enqueue_each(LABEL_JOB, list(each.values()))
    if wanted.split_into_facts:
        jobs.enqueue_each(FACTS_JOB, [each[memory] for memory in each if memory.child_count])


def enqueue_settling(ids: Collection[UUID]) -> None:
    """A bulk load gives way to single writes, and to all other work."""
    listed = sorted(map(str, ids))
    batches = (listed[at : at + _SETTLED_AT_ONCE] for at in range(0, len(listed), _SETTLED_AT_ONCE))
    kind = SETTLE_JOB if len(listed) <= _FEW else BULK_SETTLE_JOB
    jobs.enqueue_each(kind, [{"ids": batch} for batch in batches])
