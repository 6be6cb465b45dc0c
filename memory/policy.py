"""The parts of a tenant's settings that say how memories are kept."""

from datetime import timedelta
from typing import Annotated

from django.utils import timezone
from pydantic import Field, StrictBool

from core import jobs
from core.schema import Input
from memory.models import MemoryType
from tenants.settings import Section

RETENTION_JOB = "apply_retention"

Days = Annotated[int, Field(strict=True, ge=1, le=36_500)]


class Retention(Input):
    days_by_type: dict[MemoryType, Days] = {}
    """Memories of these types are deleted this long after they were written."""
    recall_log_days: Days = 90


class Chunking(Input):
    auto_chunk_enabled: StrictBool = True


class Switch(Input):
    enabled: StrictBool = True


def retain_next_hour() -> None:
    later = timezone.now() + timedelta(hours=1)
    jobs.enqueue(RETENTION_JOB, run_after=later, once=later.strftime("%Y-%m-%dT%H"))


retention_settings = Section(
    "retention", Retention, on_change=lambda _: jobs.enqueue(RETENTION_JOB)
)
chunking_settings = Section("chunking", Chunking)
enrichment_settings = Section("enrichment", Switch)
recall_settings = Section("recall", Switch)
