"""What state the memories that an actor may see are in, and what wants doing about it."""

import math
from collections import Counter
from datetime import timedelta
from itertools import chain
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from core.actor import Actor
from core.schema import Output
from governance import access
from knowledge.facts.copies import may_be_merged
from knowledge.insights.census import MOST_COUNTED, Census
from knowledge.insights.languages import foreign_memories
from knowledge.insights.signs_of_age import past_valid_time, unused
from memory.filters import MemoryFilter, matching_memories
from memory.in_service import LIVE
from memory.indexing import choice
from memory.indexing.choice import EmbedderState
from memory.models import Link, Memory, Origin, Outcome, Relation, Ruling, Status
from memory.selectors import names_one_of, readable_memories, visible
from tenants import backlog

_MOST_NAMED = 10
_LATELY = timedelta(days=7)
# Background work that has waited for less is under way, not stuck.
_PATIENCE = timedelta(minutes=10)

Severity = Literal["critical", "warning", "info"]


class HealthSummary(Output):
    overall_score: int
    """100, less the `penalty` of each issue."""
    critical: int
    warning: int
    info: int


class MemoryHygiene(Output):
    open_conflicts: int
    """Pairs of live memories that contradict each other."""
    conflicted_memories: int
    duplicates_waiting: int
    """Pairs of live memories that seem to say the same, to the same readers."""
    past_valid_time: int
    """Live, although their `ts_valid_end` has passed."""
    held_memories: int


class UpkeepHealth(Output):
    live_memories: int
    unsettled_memories: int
    """Not yet compared with the others."""
    missing_vectors: int
    failed_jobs: int | None
    """In the whole tenant. Null unless the caller administers it."""
    recent_rulings: dict[str, int]
    """What upkeep decided in the last seven days, by outcome."""
    embedder: EmbedderState | None = None
    """Null unless the caller administers the tenant."""


class MemoryUse(Output):
    recalls: int
    unused_memories: int
    """Not pinned, and neither changed nor recalled for 90 days."""
    unused_share: float
    pinned_memories: int
    pinned_share: float


class Remedy(Output):
    """A request for the tenant's administrator to send."""

    method: str
    path: str
    body: dict[str, Any]


class HealthIssue(Output):
    code: str
    severity: Severity
    title: str
    description: str
    count: int
    penalty: int
    affected_ids: list[UUID]
    """The oldest of the memories concerned, ten at most."""
    remedy: Remedy | None = None


class HealthReport(Output):
    summary: HealthSummary
    hygiene: MemoryHygiene
    health: UpkeepHealth
    usage_data: MemoryUse
    issues: list[HealthIssue]
    """The gravest first."""
    is_estimated: bool = False
    """Whether there are so many memories that large counts come from a sample."""


class _Check(NamedTuple):
    severity: Severity
    most_penalty: int
    worst_share: float
    """With this many for each live memory, it costs all of its points."""
    title: str
    description: str
    remedy: Remedy | None = None


_CHECKS = {
    "FAILED_JOBS": _Check(
        "critical", 15, 0, "Background jobs have failed", "Remove the cause, then retry them."
    ),
    "MISSING_VECTORS": _Check(
        "critical",
        20,
        0.1,
        "Memories have no vector",
        "Only their keywords find them. Check that the embedder answers.",
    ),
    "OPEN_CONFLICTS": _Check(
        "warning",
        20,
        0.05,
        "Conflicts wait for a decision",
        "Agents are given both sides until someone says which holds.",
    ),
    "STATED_CONFLICTS": _Check(
        "warning",
        10,
        0.05,
        "Agents have marked contradictions",
        "Retire the side that is wrong, or retract the link if both hold.",
    ),
    "HELD_MEMORIES": _Check(
        "warning", 5, 0.05, "Memories wait for review", "Only their authors can find them."
    ),
    "UNSETTLED_MEMORIES": _Check(
        "warning",
        10,
        0.25,
        "Memories have not been compared with the rest",
        "What they correct still counts as true. Check that a worker is running.",
    ),
    "OTHER_LANGUAGES": _Check(
        "warning",
        10,
        0.5,
        "Recent memories are in a language that the embedder does not know",
        "Search finds them by their words, but hardly by their meaning. "
        "The multilingual embedder knows some fifty languages.",
        Remedy(method="PUT", path="/api/v1/settings", body={"embedder": {"model": "multilingual"}}),
    ),
    "PAST_VALID_TIME": _Check(
        "info",
        5,
        0.1,
        "Memories are past their valid time",
        "Searches still return them. Mark them outdated, or extend their time.",
    ),
    "DUPLICATES_WAITING": _Check(
        "info", 10, 0.2, "Duplicates wait to be merged", "They make lists and counts longer."
    ),
    "UNUSED_MEMORIES": _Check(
        "info",
        5,
        1,
        "Memories have gone unused for 90 days",
        "Pin those that matter, and archive those that do not.",
    ),
}


def health_of(actor: Actor, fleet_id: str | None = None) -> HealthReport:
    live = matching_memories(actor, MemoryFilter(fleet_id=fleet_id))
    live = live.filter(LIVE)
    census, failed = Census(live), _failed_jobs(actor)
    rare = {name: live.filter(kind, parent=None) for name, kind in _rare_kinds().items()}
    rare["HELD_MEMORIES"] = _held(actor, fleet_id)
    common = {name: Q(kind, parent=None) for name, kind in _common_kinds().items()}
    pairs = {name: _pairs(actor, fleet_id).filter(kind) for name, kind in _pair_kinds().items()}

    counts = census.totals(recalls=Sum("usage__recall_count", default=0), **_counts(common))
    counts |= {name: census.count(rows) for name, rows in rare.items()}
    counts |= {name: census.count(rows, "source") for name, rows in pairs.items()}
    counts["FAILED_JOBS"] = failed or 0
    found = rare | {name: census.sample.filter(kind) for name, kind in common.items()}
    if census.is_estimated:
        # When work stops, it is the latest memories that wait, and a sample has few of them.
        latest = Memory.objects.filter(id__in=live.order_by("-id").values("id")[:MOST_COUNTED])
        for name in ("unsettled", "UNSETTLED_MEMORIES"):
            if (waiting := latest.filter(common[name]).count()) > counts[name]:
                counts[name], found[name] = waiting, latest.filter(common[name])
    affected: dict[str, QuerySet[Any, Any]] = {k: v.values_list("id") for k, v in found.items()}
    affected |= {name: rows.values_list("source", "target") for name, rows in pairs.items()}

    foreign = foreign_memories(live)
    counts["OTHER_LANGUAGES"] = len(foreign.ids)
    affected["OTHER_LANGUAGES"] = live.filter(id__in=foreign.ids).values_list("id")

    total = counts["live"]
    among = {"OTHER_LANGUAGES": foreign.sampled}
    issues = [
        _issue(code, counts[code], among.get(code, total), affected.get(code))
        for code in _CHECKS
        if counts[code]
    ]
    severities = Counter(issue.severity for issue in issues)
    return HealthReport(
        summary=HealthSummary(
            overall_score=100 - sum(issue.penalty for issue in issues),
            critical=severities["critical"],
            warning=severities["warning"],
            info=severities["info"],
        ),
        hygiene=MemoryHygiene(
            open_conflicts=counts["OPEN_CONFLICTS"] + counts["STATED_CONFLICTS"],
            conflicted_memories=counts["conflicted"],
            duplicates_waiting=counts["DUPLICATES_WAITING"],
            past_valid_time=counts["PAST_VALID_TIME"],
            held_memories=counts["HELD_MEMORIES"],
        ),
        health=UpkeepHealth(
            live_memories=total,
            unsettled_memories=counts["unsettled"],
            missing_vectors=counts["without_vector"],
            failed_jobs=failed,
            recent_rulings=_recent_rulings(actor, fleet_id, census),
            embedder=choice.describe(actor=actor) if actor.is_tenant_admin else None,
        ),
        usage_data=MemoryUse(
            recalls=counts["recalls"],
            unused_memories=counts["UNUSED_MEMORIES"],
            unused_share=round(counts["UNUSED_MEMORIES"] / max(total, 1), 4),
            pinned_memories=counts["pins"],
            pinned_share=round(counts["pins"] / max(total, 1), 4),
        ),
        issues=issues,
        is_estimated=census.is_estimated,
    )


def _issue(code: str, count: int, total: int, affected: QuerySet[Any, Any] | None) -> HealthIssue:
    check = _CHECKS[code]
    extent = min(count / max(check.worst_share * total, 1), 1)
    rows = [] if affected is None else affected.order_by("id")[:_MOST_NAMED]
    return HealthIssue(
        code=code,
        severity=check.severity,
        title=check.title,
        description=check.description,
        count=count,
        penalty=math.ceil(check.most_penalty * extent),
        affected_ids=list(dict.fromkeys(chain(*rows)))[:_MOST_NAMED],
        remedy=check.remedy,
    )


def _counts(kinds: dict[str, Q]) -> dict[str, Count]:
    return {name: Count("id", filter=kind) for name, kind in kinds.items()}


def _rare_kinds() -> dict[str, Q]:
    """Each has an index."""
    return {
        "conflicted": Q(status=Status.CONFLICTED),
        "without_vector": Q(embedding_pending=True),
        "pins": Q(pinned=True),
        "PAST_VALID_TIME": past_valid_time(),
        "MISSING_VECTORS": Q(embedding_pending=True) & _has_waited(),
    }


def _common_kinds() -> dict[str, Q]:
    unsettled = Q(settled=None) | ~Q(settled__content_digest=F("content_digest"))
    return {
        "live": Q(),
        "unsettled": unsettled,
        "UNSETTLED_MEMORIES": unsettled & _has_waited(),
        "UNUSED_MEMORIES": unused(),
    }


def _has_waited() -> Q:
    return Q(updated_at__lt=timezone.now() - _PATIENCE)


def _pair_kinds() -> dict[str, Q]:
    source, target = OuterRef("source"), OuterRef("target")
    rulings = Ruling.objects.filter(
        Q(memory=source, other=target) | Q(memory=target, other=source),
        outcome=Outcome.CONFLICT,
        ended_at=None,
    )
    contradicts, queued = Q(relation=Relation.CONTRADICTS), Q(Exists(rulings))
    return {
        "OPEN_CONFLICTS": contradicts & queued,
        "STATED_CONFLICTS": contradicts & ~queued,
        "DUPLICATES_WAITING": Q(relation=Relation.DUPLICATES) & may_be_merged(),
    }


def _pairs(actor: Actor, fleet_id: str | None) -> QuerySet[Link]:
    live = _browsable(actor).filter(LIVE)
    duplicates = Q(relation=Relation.DUPLICATES, origin=Origin.HEURISTIC)
    standing = Link.objects.filter(Q(relation=Relation.CONTRADICTS) | duplicates, retracted_at=None)
    links = standing.filter(names_one_of("source", live), names_one_of("target", live))
    if fleet_id is not None:
        links = links.filter(Q(source__fleet_id=fleet_id) | Q(target__fleet_id=fleet_id))
    # A pair that is linked in both directions is one pair.
    earlier_mirror = standing.filter(
        source=OuterRef("target"),
        target=OuterRef("source"),
        relation=OuterRef("relation"),
        id__lt=OuterRef("id"),
    )
    return links.filter(~Exists(earlier_mirror))


def _held(actor: Actor, fleet_id: str | None) -> QuerySet[Memory]:
    reader = actor.as_reviewer() if actor.reviews and actor.agent is None else actor
    in_fleet = MemoryFilter(fleet_id=fleet_id).condition(actor)
    return readable_memories(reader).filter(in_fleet, hold__isnull=False, parent=None)


def _failed_jobs(actor: Actor) -> int | None:
    if actor.agent is not None or not actor.administers:
        return None
    return sum(kind["failed"] for kind in backlog.by_kind(actor=actor))


def _recent_rulings(actor: Actor, fleet_id: str | None, census: Census) -> dict[str, int]:
    rulings = Ruling.objects.filter(
        names_one_of("memory", matching_memories(actor, MemoryFilter(fleet_id=fleet_id))),
        names_one_of("other", _browsable(actor)),
        created_at__gte=timezone.now() - _LATELY,
    )
    return {name: census.count(rulings.filter(outcome=name), "memory") for name in Outcome.values}


def _browsable(actor: Actor) -> QuerySet[Memory]:
    return Memory.objects.filter(visible(actor, access.Action.BROWSE))
