"""What is derived follows its sources: narrower, out of service, and back again."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db.models import Q

from audit.changes.lifts import lift
from governance.models import Visibility
from knowledge.facts import rulings
from knowledge.facts.eligibility import is_distilled
from memory.models import LIVE_STATUSES, Link, Memory, MemoryType, Relation, Status
from memory.writing.deriving import SOURCES, as_it_was, widest_visibility
from memory.writing.judging import WIDTH
from memory.writing.keeper import how_far_out
from memory.writing.revising import Revision, Touched
from memory.writing.statuses import reason_for_status

_TIDIED = ("merge", "consolidate")
# Some agents can still read what is deleted, so it is made private as well.
_TAKEN_BACK = {"status": Status.DELETED, "visibility": Visibility.AGENT}


def follow(pending: Revision, touched: Touched) -> None:
    ids = touched.get("memory", ())
    links = Link.objects.filter(relation=Relation.DERIVED_FROM)
    shaken = links.filter(Q(target__among=ids) | Q(source__among=ids), source__claim=None)
    for id in sorted(set(shaken.values_list("source", flat=True))):
        (memory,) = rulings.lock([id]).values()
        citations = list(links.filter(source=memory).select_related("target"))
        is_quoting = memory.memory_type == MemoryType.INSIGHT or is_distilled(memory)
        if is_quoting and any(_is_unsaid(memory, link.target) for link in citations):
            wanted: Mapping[str, Any] = _TAKEN_BACK
        else:
            since = max([memory.created_at, *_stated_at(pending, memory)])
            ceilings = (
                ceiling(memory, link.target, max(since, link.created_at)) for link in citations
            )
            narrowest = min(filter(None, ceilings), key=WIDTH.__getitem__, default=None)
            wanted = {"status": _status(memory, citations), "visibility": narrowest}
        keep_to(pending, memory, wanted)


def keep_to(pending: Revision, memory: Memory, wanted: Mapping[str, Any]) -> None:
    """Lifts what its sources no longer call for, and applies what they now do."""
    own = [e for e in pending.standing(memory, list(wanted)) if e.cause == SOURCES]
    lapsed = [effect for effect in own if effect.after != wanted[effect.field]]
    lift(pending, lapsed, "follow", held=[memory], follows=True)
    # Whoever has overruled one that stands has meant to.
    standing = {effect.field for effect in own if effect not in lapsed}
    goes_further = {
        "status": lambda status: how_far_out(status) > how_far_out(memory.status),
        "visibility": lambda visibility: WIDTH[visibility] < WIDTH[memory.visibility],
    }
    due = {n: v for n, v in wanted.items() if v and n not in standing and goes_further[n](v)}
    pending.change(memory, "follow", due, cause=SOURCES, follows=True)


def ceiling(memory: Memory, source: Memory, since: datetime) -> str | None:
    """The widest that it may be, if the source has lost readers since then."""
    now = widest_visibility(memory, [source])
    earlier = source.versions.filter(replaced_at__gt=since).values_list("visibility", flat=True)
    has_lost = any(WIDTH[visibility] > WIDTH[source.visibility] for visibility in earlier)
    return now if has_lost or source.hold else None


def _stated_at(pending: Revision, memory: Memory) -> list[datetime]:
    """An edit of its readers was checked against its sources as they were at the time."""
    return [e.created_at for e in pending.standing(memory, ["visibility"]) if not e.follows]


def _is_unsaid(quoting: Memory, source: Memory) -> bool:
    """What the server makes of quotes must outlive neither their words nor their readers."""
    cited = as_it_was(source, quoting.created_at)
    is_narrower = WIDTH[source.visibility] < WIDTH[cited.visibility]
    is_rewritten = source.statement_digest != cited.statement_digest
    is_gone = (
        source.deleted_at if quoting.memory_type == MemoryType.INSIGHT else _is_deleted(source)
    )
    return bool(source.hold or is_narrower or is_rewritten or is_gone)


def _is_deleted(source: Memory) -> bool:
    """To outlast its sources' retention is what a summary is for."""
    return source.deleted_at is not None and reason_for_status(source) != "expire"


def _status(memory: Memory, citations: list[Link]) -> Status | None:
    if any(_is_deleted(link.target) for link in citations):
        return Status.DELETED
    retired = [link.target for link in citations if _has_retired(link)]
    if memory.memory_type == MemoryType.INSIGHT:
        return Status.OUTDATED if retired else None
    # One source of several may go out of date, and the rest of a summary still be true.
    if len(retired) < len(citations) or any(reason_for_status(s) in _TIDIED for s in retired):
        return None
    successions = memory.links_out.filter(relation=Relation.SUPERSEDES, retracted_at=None)
    return None if successions.filter(target__in=retired).exists() else Status.OUTDATED


def _has_retired(citation: Link) -> bool:
    source = citation.target
    is_out = source.status not in LIVE_STATUSES and source.deleted_at is None
    return is_out and as_it_was(source, citation.created_at).status in LIVE_STATUSES
