"""What a memory replaced, what replaced it and what it conflicts with, in Caura's shape."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from django.urls import path
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Output
from governance.identity import act_as
from memory.models import Memory, Outcome, Relation, Ruling, Settled
from memory.parameters import Acting
from memory.replies import PREVIEW_LENGTH
from memory.selectors import access_memory, list_rulings, readable_memories, visible_links
from memory.usage import note_given


class Preview(Output):
    id: UUID
    content_preview: str
    status: str
    created_at: datetime


class Contradiction(Output):
    memory_id: UUID
    status: str
    reason: Literal["rdf_conflict", "semantic_conflict", "unknown"]
    explanation: str | None
    """Null where an author superseded it."""
    content_preview: str
    direction: Literal["superseded_by", "supersedes"]
    """For a conflict, which way it would go if the later one were chosen."""
    created_at: datetime


class Contradictions(Output):
    memory_id: UUID
    status: str
    superseded_by: Preview | None
    """Despite its name, which Caura's clients rely on: the older memory that this one replaced."""
    superseded_memories: list[Preview]
    """Likewise: the newer memories that replaced this one."""
    detection_status: Literal["completed", "pending"]
    contradictions: list[Contradiction]


class ContradictionsView(APIView):
    @endpoint("get_memory_contradictions")
    def get(self, actor: Actor, memory_id: UUID, query: Acting) -> Contradictions:
        """What this memory replaced, what replaced it, and what it conflicts with."""
        actor = act_as(actor, query.agent_id)
        return succession(actor, access_memory(actor, memory_id))


def succession(actor: Actor, memory: Memory) -> Contradictions:
    whole = memory.whole_id
    links = visible_links(actor, [whole], [Relation.SUPERSEDES])
    standing = list_rulings(actor=actor, memory_id=whole).filter(
        outcome__in=[Outcome.REPLACED, Outcome.CONFLICT], ended_at=None
    )
    rulings = {r.other_id if r.memory_id == whole else r.memory_id: r for r in standing}
    linked = {end for link in links for end in (link.source_id, link.target_id)} - {whole}
    rivals = {id for id, ruling in rulings.items() if ruling.outcome == Outcome.CONFLICT}
    others = list(readable_memories(actor).filter(id__in=linked | rivals).order_by("id"))
    note_given(actor, "get", others)
    earlier = {link.target_id for link in links} | {r.memory_id for r in rulings.values()}
    older = [other for other in others if other.id in earlier]
    newer = [other for other in others if other.id not in earlier]
    words = (memory.parent or memory).content_digest
    is_settled = Settled.objects.filter(memory=whole, content_digest=words).exists()
    return Contradictions(
        memory_id=memory.id,
        status=memory.status,
        superseded_by=next((preview(other) for other in older if other.id in linked), None),
        superseded_memories=[preview(other) for other in newer if other.id in linked],
        detection_status="completed" if others or is_settled else "pending",
        contradictions=[
            _contradiction(other, rulings.get(other.id), is_older=other in older)
            for other in older + newer
        ],
    )


def _contradiction(other: Memory, ruling: Ruling | None, *, is_older: bool) -> Contradiction:
    is_by_slot = ruling is not None and ruling.memory.predicate and ruling.other.predicate
    return Contradiction(
        memory_id=other.id,
        status=other.status,
        reason="rdf_conflict" if is_by_slot else "semantic_conflict" if ruling else "unknown",
        explanation=ruling.reason if ruling else None,
        content_preview=other.content[:PREVIEW_LENGTH],
        direction="supersedes" if is_older else "superseded_by",
        created_at=other.created_at,
    )


def preview(memory: Memory) -> Preview:
    return Preview(
        id=memory.id,
        content_preview=memory.content[:PREVIEW_LENGTH],
        status=memory.status,
        created_at=memory.created_at,
    )


urlpatterns = [
    path("memories/<memory_id>/contradictions", ContradictionsView.as_view()),
]
