"""What the server makes of quotes must outlive neither its sources' words nor their readers."""

from typing import Any

from django.db.models import Q

from governance.models import Visibility
from knowledge.facts.eligibility import DISTILLED, last_status_change
from memory.models import LIVE_STATUSES, Link, Memory, MemoryType, Relation, Status
from memory.writing import revising
from memory.writing.judging import WIDTH

# Some agents can still read what is deleted, so it is made private as well.
_TAKEN_BACK = {"status": Status.DELETED, "visibility": Visibility.AGENT}


def _follow_sources(pending: revising.Revision) -> None:
    # While it was deleted, anything may have befallen its sources.
    restored = [id for id, was in pending.shaken.items() if was.get("status") == Status.DELETED]
    citations = Link.objects.filter(
        Q(target__in=pending.shaken) | Q(source__in=restored),
        Q(source__memory_type=MemoryType.INSIGHT)
        | Q(source__system_metadata__origin__source=DISTILLED),
        relation=Relation.DERIVED_FROM,
    )
    if not (links := list(citations.select_related("target"))):
        return
    citing = Memory.objects.filter(id__in=[link.source_id for link in links]).order_by("id")
    locked = {memory.id: memory for memory in citing.select_for_update(no_key=True)}
    for link in links:
        quoting = locked[link.source_id]
        if changes := _consequence(pending, quoting, link.target):
            pending.change(quoting, "follow", changes, source_id=link.target_id)


def _consequence(pending: revising.Revision, quoting: Memory, source: Memory) -> dict[str, Any]:
    since = source.versions.filter(replaced_at__gt=quoting.created_at)
    as_cited = since.order_by("version").first() or source
    is_narrower = WIDTH[source.visibility] < WIDTH[as_cited.visibility]
    is_rewritten = source.content_digest != as_cited.content_digest
    if source.hold or is_narrower or is_rewritten:
        return _TAKEN_BACK
    if quoting.memory_type != MemoryType.INSIGHT:
        # To outlast its episodes' retention is what a durable memory is for.
        has_aged_out = source.id in pending.expired or last_status_change(source) == "expire"
        return _TAKEN_BACK if source.deleted_at and not has_aged_out else {}
    if source.deleted_at:
        return _TAKEN_BACK
    is_retired = as_cited.status in LIVE_STATUSES and source.status not in LIVE_STATUSES
    return {"status": Status.OUTDATED} if is_retired and quoting.status in LIVE_STATUSES else {}


revising.DEPENDANTS.append(_follow_sources)
