"""What a run of any kind is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.db.models import Q

from core.actor import Actor
from core.schema import Output
from core.users import UNKNOWN
from governance import access
from memory.models import UpkeepRun
from memory.selectors import visible


class RunChange(Output):
    action: Literal["merge", "consolidate", "adjudicate"]
    memory_id: UUID | None
    """What is kept, made or judged. Null for one that a dry run would have made."""
    source_ids: list[UUID] = []
    archived_ids: list[UUID] = []
    old_status: str | None = None
    new_status: str | None = None
    """Of a claim."""
    reason: str


@dataclass(frozen=True)
class Chore:
    plan: Callable[[Actor, UpkeepRun], list[list[UUID]]]
    """Groups of memories to look at."""
    work: Callable[[Actor, UpkeepRun, list[UUID]], list[RunChange]]
    """On one group, as it is by then. In a dry run it changes nothing."""
    is_divisible: bool = False
    """Whether a group is only a batch, whose members can be worked on apart."""


def in_hand(actor: Actor, run: UpkeepRun) -> Q:
    """The memories that a run may change. The tenant's leave private ones to their agents."""
    in_fleet = Q(fleet_id=run.fleet_id) if run.fleet_id else Q()
    return (
        visible(actor, access.Action.EDIT)
        & visible(actor, access.Action.BROWSE)
        & in_fleet
        & ~Q(user_key=UNKNOWN)
    )
