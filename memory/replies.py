"""A memory as callers see it, through any door."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import permutations
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db.models import Q

from core.actor import Actor
from core.prepared import run_prepared
from core.schema import Output
from core.sql import Sql, sql
from governance import access
from governance.models import Visibility
from governance.users import user_ids
from memory.indexing.traits import when_said
from memory.marks import IS_MARKED, Marked, marks_on
from memory.models import Memory, MemoryType, Outcome, Relation, Ruling, Status
from memory.selectors import readable_rulings, visible_links

PREVIEW_LENGTH = 200


class StateReply(Output):
    version: int
    updated_at: datetime
    title: str
    content: str
    content_hash: str
    """SHA-256 of the content as stored, after redaction."""
    memory_type: MemoryType
    summary: str | None
    """Written by an LLM, if there is one, shortly after the write. So are the tags."""
    tags: list[str]
    learned_tags: list[str]
    """What its related notes are about. The context says the same in a sentence."""
    context: str | None
    status: Status
    visibility: Visibility
    weight: float
    pinned: bool
    metadata: dict[str, Any]
    source_uri: str | None
    predicate: str | None
    object_value: str | None
    subject_entity_id: UUID | None
    entity_links: list[dict[str, Any]]
    """As its author stated them. `GET /entities?memory_id=` has the extracted ones too."""
    ts_valid_start: datetime | None
    ts_valid_end: datetime | None
    expires_at: datetime | None
    deleted_at: datetime | None
    vaulted: list[str] = []
    """The kinds of its masked values that are in the vault, and can be revealed."""


class MergedCopy(Output):
    id: UUID
    agent_id: str
    source_uri: str | None
    run_id: str | None
    created_at: datetime


class MemoryReply(Marked, StateReply):
    id: UUID
    tenant_id: str
    fleet_id: str | None
    agent_id: str
    user_id: str | None
    """The end user whose it is. For an address or a number, a stand-in that works as their id."""
    agent_trust: int
    """The author's trust when it wrote this, or that of its least trusted source."""
    agent_display_name: str | None
    created_at: datetime
    said_at: datetime
    """When it was said, with its writer's offset. "Yesterday" in its content counts from then."""
    run_id: str | None
    workspace: str | None
    system_metadata: dict[str, Any]
    """What the server noted, such as how many values of each kind it masked."""
    threats: list[str]
    """What the content scan found suspect."""
    held_for: list[str]
    """Why it waits for review. Until this is empty, no other agent sees it."""
    derived_from: list[UUID]
    quote: str | None
    """For a fact that an LLM drew from a long memory, the words there that it rests on."""
    embedding_pending: bool
    """True while the memory can be found by its words only."""
    supersedes_id: UUID | None
    superseded_by: UUID | None
    conflicts_with: list[UUID]
    """Memories that cannot be true together with this one, until someone decides."""
    merged_from: list[MergedCopy]
    """The duplicates that were archived in its favour: who else said it, and from where."""
    recall_count: int
    last_recalled_at: datetime | None

    similarity: float | None = None
    """In search results, the cosine between query and memory."""
    score: float | None = None
    """In search results, what they are ordered by. It compares hits of one search only."""
    relevance: float | None = None
    """In search results, the chance that it bears on the query, from 0 to 1."""
    weak: bool = False
    """In search results, true if its relevance is under a half or it lacks a name."""
    lacks: list[str] = []
    """In search results, the query's names and identifiers that it does not mention."""
    copies: int = 1
    """In search results, how many copies for one user and record it stands for, itself included."""
    score_parts: dict[str, float] | None = None
    """With `diagnostic`, what each signal added to the score."""
    injected: bool = False
    """True for a successor that is a hit only because the memory that it replaced matched."""

    # Clients written for Caura expect these keys.
    confidence: float | None = None
    is_inferred: bool = False
    scope: None = None
    usage: None = None


_STORED = [
    name
    for name in MemoryReply.model_fields
    if name in ("content_hash", "vaulted") or name in {field.name for field in Memory._meta.fields}
]
_stored_in = attrgetter(*_STORED)

SURROUNDINGS = Sql(f"""
    (SELECT display_name FROM governance_agent WHERE agent_id = memory_memory.agent_id),
    (SELECT recall_count FROM memory_usage WHERE memory_id = memory_memory.id),
    (SELECT last_recalled_at FROM memory_usage WHERE memory_id = memory_memory.id),
    {IS_MARKED.text},
    (SELECT true FROM memory_link
     WHERE (source_id = coalesce(parent_id, memory_memory.id)
         OR target_id = coalesce(parent_id, memory_memory.id))
       AND relation IN ('supersedes', 'derived_from', 'contradicts', 'duplicates') LIMIT 1)
""")
"""What a reply needs from other tables, as columns to select beside a memory's own."""

_SURROUNDINGS_OF = """
    SELECT {columns} FROM unnest({ids}::uuid[], {parents}::uuid[], {authors}::text[])
    WITH ORDINALITY memory_memory (id, parent_id, agent_id, place) ORDER BY place
"""


def describe(actor: Actor, memories: Sequence[Memory]) -> list[MemoryReply]:
    statement = sql(
        _SURROUNDINGS_OF,
        columns=SURROUNDINGS,
        ids=[memory.id for memory in memories],
        parents=[memory.parent_id for memory in memories],
        authors=[memory.agent_id for memory in memories],
    )
    return describe_with(actor, memories, run_prepared(statement))


def describe_with(
    actor: Actor,
    memories: Sequence[Memory],
    rows: Sequence[Any],
    more: Callable[[Memory], dict[str, Any]] = lambda _: {},
) -> list[MemoryReply]:
    """For callers that selected `SURROUNDINGS` themselves, and so save a round trip.

    `more` gives a reply further fields, for far less than it costs to set them afterwards.
    """
    linked = {m.whole_id for m, row in zip(memories, rows, strict=True) if row[-1]}
    links = visible_links(actor, linked)
    successions = [link for link in links if link.relation == Relation.SUPERSEDES]
    predecessors = {link.source_id: link.target_id for link in successions}
    successors = {link.target_id: link.source_id for link in successions}
    sources = defaultdict(list)
    for link in links:
        if link.relation == Relation.DERIVED_FROM:
            sources[link.source_id].append(link.target_id)
    rivals, copies = _ruled_on(actor, linked)
    marks = marks_on(actor, [m.id for m, row in zip(memories, rows, strict=True) if row[-2]])
    users = user_ids((memory.user_key for memory in memories), actor.user)

    replies = []
    for memory, (display_name, recall_count, last_recalled_at, *_) in zip(
        memories, rows, strict=True
    ):
        whole = memory.whole_id
        fields = dict(zip(_STORED, _stored_in(memory), strict=True)) | {
            "tenant_id": actor.tenant_id,
            "agent_display_name": display_name,
            "said_at": when_said(memory),
            "user_id": users.get(memory.user_key),
            "metadata": memory.metadata | _server_metadata(memory),
            "supersedes_id": predecessors.get(whole),
            "superseded_by": successors.get(whole),
            "derived_from": sources[whole],
            "conflicts_with": rivals[whole],
            "merged_from": copies[whole],
            "threats": memory.system_metadata.get("threats", []),
            "held_for": memory.hold["reasons"] if memory.hold else [],
            "recall_count": recall_count or 0,
            "last_recalled_at": last_recalled_at,
        }
        replies.append(MemoryReply.model_validate(fields | more(memory)))
        if marks:
            replies[-1].take(marks.get(memory.id))
    return replies


def _ruled_on(
    actor: Actor, ids: Collection[UUID]
) -> tuple[defaultdict[UUID, list[UUID]], defaultdict[UUID, list[Memory]]]:
    rivals: defaultdict[UUID, list[UUID]] = defaultdict(list)
    copies: defaultdict[UUID, list[Memory]] = defaultdict(list)
    if not ids:
        return rivals, copies
    conflicts = Q(outcome=Outcome.CONFLICT) & (Q(memory__in=ids) | Q(other__in=ids))
    wanted = Q(conflicts | Q(outcome=Outcome.MERGED, other__in=ids), ended_at=None)
    if Ruling.objects.filter(wanted).exists():
        for ruling in readable_rulings(actor, access.Action.READ).filter(wanted).reverse():
            if ruling.outcome == Outcome.MERGED:
                copies[ruling.other_id].append(ruling.memory)
                continue
            for side, rival in permutations([ruling.memory, ruling.other]):
                # An administrator may read a private memory by its id, but not come upon that.
                if side.visibility == Visibility.AGENT or access.allows(
                    actor, access.Action.BROWSE, rival
                ):
                    rivals[side.id].append(rival.id)
    return rivals, copies


def _server_metadata(memory: Memory) -> dict[str, Any]:
    notes: dict[str, Any] = {}
    if memory.child_count:
        notes |= {"auto_chunked": True, "child_count": memory.child_count}
    if memory.parent_id:
        notes |= {"source": "auto_chunk", "parent_memory_id": memory.parent_id}
    if memory.embedding_pending:
        notes["embedding_pending"] = True
    if kinds := memory.system_metadata.get("pii_types"):
        notes |= {"contains_pii": True, "pii_types": kinds}
    return notes
