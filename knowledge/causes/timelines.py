"""Sessions as people look through them."""

from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet

from core.actor import Actor
from governance import access
from knowledge.causes.sources import current_sources, with_beads
from memory.models import Memory, Source
from memory.selectors import visible

_LATEST_TURNS = 5000


def recent_sessions(*, actor: Actor, name: str) -> QuerySet[Any]:
    """Among the latest turns, so that the cost does not grow with the tenant."""
    named = Q(run_id__icontains=name) | Q(agent_id__icontains=name) if name else Q()
    latest = current_sources(actor).filter(named).order_by("-id").values("id")[:_LATEST_TURNS]
    sessions = Source.objects.filter(id__in=latest).values("agent_id", "user_key", "run_id")
    spans = sessions.annotate(turns=Count("id"), first_at=Min("said_at"), last_at=Max("said_at"))
    return spans.order_by("-last_at", "agent_id", "run_id")


def turns_of(
    *, actor: Actor, agent_id: str, user_key: UUID | None, session_id: str
) -> QuerySet[Source]:
    turns = current_sources(actor).filter(agent_id=agent_id, user_key=user_key, run_id=session_id)
    return turns.order_by("said_at", "position")


def beads_of(*, actor: Actor, turns: list[Source]) -> list[Memory]:
    beads = Memory.objects.filter(visible(actor, access.Action.BROWSE), bead__source__in=turns)
    return list(with_beads(beads).order_by("id"))


def turn_of(*, actor: Actor, memory: Memory) -> tuple[Source, int] | None:
    """The turn that a bead was drawn from, and how many come before it in its session."""
    if (turn := current_sources(actor).filter(beads__memory=memory).first()) is None:
        return None
    turns = turns_of(
        actor=actor, agent_id=turn.agent_id, user_key=turn.user_key, session_id=turn.run_id
    )
    earlier = Q(said_at__lt=turn.said_at) | Q(said_at=turn.said_at, position__lt=turn.position)
    return turn, turns.filter(earlier).count()
