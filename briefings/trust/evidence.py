"""What others have done with an agent's memories. Nothing that the agent does itself is here.

It is read from what stands now. So evidence ends with an undo, a rollback or an erasure, and a
report also when it is deleted or its reporter is.
"""

from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import CharField, F, OuterRef, Q, QuerySet, Subquery, Value

from audit.models import Effect, Kind
from core.actor import Trust
from core.sql import sql
from governance.models import Agent
from memory.in_service import NOT_GONE, RELEASED
from memory.models import Memory, Outcome, Ruling, Status, Version
from skills.models import OutcomeType, Use

MOST_SEARCHES_READ = 20_000
_FOUND = """
    SELECT memory.id, max(given.created_at), given.agent_id, memory.content_digest
    FROM (
        SELECT created_at, agent_id, memory_ids FROM memory_recall
        WHERE created_at > {since} AND agent_id <> {author} AND person IS NULL
            AND query IS NOT NULL AND NOT found_nothing
        ORDER BY created_at DESC LIMIT {most}
    ) given, unnest(given.memory_ids) AS hit (id)
    JOIN memory_memory memory USING (id)
    WHERE memory.agent_id = {author}
    GROUP BY memory.id, given.agent_id
"""


class Sort(StrEnum):
    FOUND = "found"
    SUCCESS = "success"
    PARTIAL = "partial"
    FAILURE = "failure"
    CORRECTED = "corrected"
    HELD = "held"
    REJECTED = "rejected"
    ROLLED_BACK = "rolled_back"


class Piece(NamedTuple):
    memory_id: UUID
    at: datetime
    witness: str | None
    """The other agent, where it was one that searched or reported."""
    statement: str
    """Equal for memories with the same words, so that copies count once."""


def evidence_on(author: str, since: datetime) -> dict[Sort, list[Piece]]:
    """All that can bear on trust, newest first."""
    found: dict[Sort, list[Piece]] = {}
    for sort, rows in _sources(since):
        columns = rows.filter(author=author).values_list("about_id", "at", "witness", "statement")
        found.setdefault(sort, []).extend(map(Piece._make, columns))
    return {sort: _each_once(pieces) for sort, pieces in found.items()}


def found_by_others(author: str, since: datetime) -> list[Piece]:
    """A search can be made to find anything, so this is shown, and earns nothing."""
    rows = sql(_FOUND, author=author, since=since, most=MOST_SEARCHES_READ).rows()
    return _each_once(list(map(Piece._make, rows)))


def authors_with_evidence(since: datetime) -> set[str]:
    return {
        author
        for _, rows in _sources(since)
        for author in rows.values_list("author", flat=True).distinct()
    }


def praise_by(reporter: str, since: datetime) -> dict[str, int]:
    """For each other agent, with how many of its memories this one has reported success.

    Deleted reports count, or an agent could hide its half of a trade.
    """
    uses = Use.objects.filter(
        outcome__agent_id=reporter,
        outcome__outcome_type=OutcomeType.SUCCESS,
        outcome__created_at__gt=since,
        memory__isnull=False,
    )
    praised: dict[str, set[str]] = {}
    for author, statement in uses.values_list("memory__agent_id", "memory__content_digest"):
        praised.setdefault(author, set()).add(statement)
    return {author: len(statements) for author, statements in praised.items()}


def _each_once(pieces: list[Piece]) -> list[Piece]:
    """As of the first time, so that saying it again never makes it new."""
    first = {(p.witness, p.statement): p for p in sorted(pieces, key=lambda p: p.at, reverse=True)}
    return sorted(first.values(), key=lambda piece: piece.at, reverse=True)


def _sources(since: datetime) -> list[tuple[Sort, QuerySet[Any]]]:
    # The author can delete or edit a memory, which must end praise for it and never blame.
    stands = Q(memory__in=Memory.objects.filter(NOT_GONE, corrected=False))
    rewritten = Version.objects.filter(corrected=False, memory__corrected=True)
    overruled = Ruling.objects.filter(outcome=Outcome.OVERRULED, ended_at=None).exclude(
        decided_by=F("memory__agent_id")
    )
    rejected = Q(field="status", after=Status.DELETED) | Q(field="content")
    withdrawn = Memory.objects.filter(parent=None, withdrawn_by__agent_id=F("agent_id"))
    sources = [
        (Sort.SUCCESS, _reports(OutcomeType.SUCCESS, stands)),
        (Sort.PARTIAL, _reports(OutcomeType.PARTIAL, stands)),
        (Sort.FAILURE, _reports(OutcomeType.FAILURE, Q())),
        (Sort.CORRECTED, _about(rewritten.filter(replaced_through="update"), "replaced_at")),
        (Sort.CORRECTED, _about(overruled, "created_at")),
        (Sort.HELD, _about(Memory.objects.filter(hold__isnull=False, parent=None), "updated_at")),
        (Sort.HELD, _reviews(Q(field="hold", before__has_key="reasons"))),
        (Sort.REJECTED, _reviews(Q(rejected, action="reject"))),
        (Sort.ROLLED_BACK, _about(withdrawn, "withdrawn_by__created_at")),
    ]
    return [(sort, rows.filter(at__gt=since).order_by()) for sort, rows in sources]


def _about(rows: QuerySet[Any], at: str, witness: str | None = None) -> QuerySet[Any]:
    memory = "" if rows.model is Memory else "memory__"
    described: QuerySet[Any] = rows.annotate(
        about_id=F(f"{memory}id"),
        author=F(f"{memory}agent_id"),
        statement=F(f"{memory}content_digest"),
        at=F(at),
        witness=F(witness) if witness else Value(None, CharField()),
    )
    return described


def _reports(outcome_type: OutcomeType, about: Q) -> QuerySet[Any]:
    witnesses = Agent.objects.exclude(trust_level=Trust.RESTRICTED).values("agent_id")
    uses = Use.objects.filter(
        about,
        ~Q(outcome__agent_id=F("memory__agent_id")),
        memory__isnull=False,
        # A repeat has no delta.
        delta__isnull=False,
        withdrawn_by=None,
        outcome__outcome_type=outcome_type,
        outcome__agent_id__in=witnesses,
        outcome__memory__in=Memory.objects.filter(RELEASED),
    )
    return _about(uses, "outcome__created_at", witness="outcome__agent_id")


def _reviews(did: Q) -> QuerySet[Any]:
    memory = Memory.objects.filter(id=OuterRef("thing_id"))
    effects = Effect.objects.filter(
        did, thing="memory", follows=False, change__kind=Kind.REVIEW, change__undone_at=None
    )
    return effects.annotate(
        about_id=F("thing_id"),
        author=Subquery(memory.values("agent_id")),
        statement=Subquery(memory.values("content_digest")),
        at=F("change__created_at"),
        witness=Value(None, CharField()),
    )
