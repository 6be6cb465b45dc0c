"""Who may read what was said, and the way from a bead back to it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Replace
from pydantic import Field

from core.actor import DELETED, Actor
from core.schema import Input, Output
from governance import access
from knowledge.causes.beads import BeadReply, describe_bead, with_marks
from memory import usage
from memory.models import Bead, Memory, Rollback, Source
from memory.selectors import readable_memories, visible, whole_ids

_MOST_HYDRATED = 4_000_000

Reach = Annotated[int, Field(strict=True, ge=0, le=10)]


class Hydration(Input):
    turn_sources: Literal["cited_turns", "cited_turns_plus_adjacent"] | None = None
    """The second means one turn on each side, unless the numbers say otherwise."""
    max_beads: Annotated[int, Field(strict=True, ge=1, le=50)] = 10
    adjacent_before: Reach | None = None
    adjacent_after: Reach | None = None

    def reach(self, given: int | None) -> int:
        return int(self.turn_sources == "cited_turns_plus_adjacent") if given is None else given


class SourceReply(Output):
    id: UUID
    session_id: str
    turn_id: str
    agent_id: str
    occurred_at: datetime
    turns: list[dict[str, Any]]
    traces: list[Any] | dict[str, Any]
    metadata: dict[str, Any]
    threats: list[str]


class HydratedBead(Output):
    bead: BeadReply
    """Whole, even if it has been compacted."""
    turn: SourceReply | None
    before: list[SourceReply]
    after: list[SourceReply]


class Hydrated(Output):
    status: Literal["not_requested", "complete", "partial"]
    items: list[HydratedBead]


NOT_HYDRATED = Hydrated(status="not_requested", items=[])


def readable_sources(actor: Actor, action: access.Action) -> QuerySet[Source]:
    """A source holds the words of all its beads, so to hide one of them is to hide it."""
    seen = Memory.objects.filter(visible(actor, action), id=OuterRef("memory"))
    hidden_beads = Bead.objects.filter(~Exists(seen), source=OuterRef("id"))
    return _not_rolled_back().filter(access.permitted(actor, action), ~Exists(hidden_beads))


def current_sources(actor: Actor) -> QuerySet[Source]:
    """Of each turn, the last revision that stands."""
    later = _not_rolled_back().filter(key=OuterRef("key"), created_at__gt=OuterRef("created_at"))
    is_last = Q(replaced_by=None) | ~Exists(later)
    return readable_sources(actor, access.Action.BROWSE).filter(is_last)


def _not_rolled_back() -> QuerySet[Source]:
    rollbacks = Rollback.objects.filter(
        agent_id=Replace(OuterRef("agent_id"), Value(DELETED)),
        since__lte=OuterRef("created_at"),
        created_at__gte=OuterRef("created_at"),
        undone_at=None,
    )
    return Source.objects.filter(~Exists(rollbacks))


def with_beads(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    return memories.select_related("bead__source").defer("terms", "bead__source__data")


def hydrate(
    *, actor: Actor, ids: Sequence[UUID], options: Hydration, action: access.Action
) -> Hydrated:
    """`action` is READ if the caller named these beads, and BROWSE if they were found for it."""
    wholes = whole_ids(ids)
    wanted = list(dict.fromkeys(wholes.get(id, id) for id in ids))
    memories = with_beads(readable_memories(actor)).in_bulk(wanted[: options.max_beads])
    cited = {m.id: m.bead.source_id for m in memories.values() if hasattr(m, "bead")}
    sources = readable_sources(actor, action).in_bulk([id for id in cited.values() if id])
    items, shown, room = [], list(sources.values()), _MOST_HYDRATED
    for id in (id for id in wanted if id in memories):
        source = sources.get(cited.get(id))
        before, after = _neighbours(actor, source, options) if source else ([], [])
        shown += before + after
        items.append(
            HydratedBead(
                bead=describe_bead(memories[id], whole=True),
                turn=describe_source(source) if source else None,
                before=[describe_source(each) for each in before],
                after=[describe_source(each) for each in after],
            )
        )
        if (room := room - len(items[-1].model_dump_json())) < 0:
            break
    with_marks(actor, [item.bead for item in items])
    told = Memory.objects.filter(bead__source__in=shown).only("parent", "user_key")
    usage.note_given(actor, "get", [*memories.values(), *told])
    is_complete = len(items) == len(wanted) and all(
        id in sources for id in cited.values() if id is not None
    )
    return Hydrated(status="complete" if is_complete else "partial", items=items)


def _neighbours(
    actor: Actor, source: Source, options: Hydration
) -> tuple[list[Source], list[Source]]:
    session = current_sources(actor).filter(**source.session())
    session = session.exclude(key=source.key).order_by("said_at", "position")
    is_earlier = Q(said_at__lt=source.said_at) | Q(
        said_at=source.said_at, position__lt=source.position
    )
    before = session.filter(is_earlier).reverse()[: options.reach(options.adjacent_before)]
    after = session.exclude(is_earlier)[: options.reach(options.adjacent_after)]
    return list(before)[::-1], list(after)


def describe_source(source: Source) -> SourceReply:
    return SourceReply(
        id=source.id,
        session_id=source.run_id,
        turn_id=source.turn_id,
        agent_id=source.agent_id,
        occurred_at=source.said_at,
        turns=source.data["turns"],
        traces=source.data.get("traces", []),
        metadata=source.data.get("metadata", {}),
        threats=source.threats,
    )
