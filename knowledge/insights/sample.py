"""The memories that a search for insights may rest on, and the bounded part that it reads."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Left

from core.actor import Actor
from governance import access
from governance.models import Visibility
from memory.filters import MemoryFilter
from memory.in_service import LIVE
from memory.models import Memory, MemoryType
from memory.selectors import visible

REACH = 5000
"""How many memories a focus sifts in the database."""
MOST_READ = 300
"""How many of those it reads."""
_OPENING = 1000


class Sample:
    def __init__(self, actor: Actor, scope: str, fleet_id: str | None) -> None:
        # A finding quotes what it rests on, and must not pass on what the scan suspects.
        suspect = Q(hold__isnull=False) | Q(system_metadata__has_key="threats")
        whole = Memory.objects.filter(
            visible(actor, access.Action.BROWSE),
            parent=None,
            collection=None,
            user_key=actor.user_key,
        )
        self.citable = whole.exclude(suspect).exclude(memory_type=MemoryType.INSIGHT)
        """The far end of a link need only be among these."""
        if scope != "agent":
            # One private source would make the whole insight private.
            self.citable = self.citable.exclude(visibility=Visibility.AGENT)
        author = actor.agent_id if scope == "agent" else None
        self.in_scope = self.citable.filter(
            MemoryFilter(fleet_id=fleet_id, written_by=author).condition(actor)
        )
        self.analysed: set[UUID] = set()

    def newest(self) -> QuerySet[Memory, Any]:
        return self.in_scope.order_by("-created_at", "-id").values("id")[:REACH]

    def oldest_live(self) -> QuerySet[Memory, Any]:
        return self.in_scope.filter(LIVE).order_by("created_at", "id").values("id")[:REACH]

    def recent(self, *conditions: Q) -> list[Memory]:
        """Live ones, the newest first."""
        matching = Memory.objects.filter(LIVE, *conditions, id__in=self.newest())
        return self.read(matching.order_by("-created_at", "-id"))

    def by_id(self, ids: Collection[UUID]) -> dict[UUID, Memory]:
        return {memory.id: memory for memory in self.read(self.citable.filter(id__in=ids))}

    def read(self, memories: QuerySet[Memory], most: int = MOST_READ) -> list[Memory]:
        """Each has only its opening for content, and so must never be saved."""
        light = memories.defer("content", "terms").annotate(opening=Left("content", _OPENING))
        found = list(light[:most])
        for memory in found:
            memory.content = memory.opening
        self.analysed |= {memory.id for memory in found}
        return list(found)
