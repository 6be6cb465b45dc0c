"""The few verbs that a simple agent needs: ingest, recall, remember, replace, forget, stats."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Literal
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from audit.changes.journal import as_one, new_change
from audit.models import Kind as ChangeKind
from core.actor import Actor
from core.errors import Conflict, Invalid, NotFound
from core.schema import Fraction, Input, Label, Output, Text
from governance import access
from governance.identity import enrol
from memory.compact.quoting import HOW_TO_CONFIRM, quote_hits
from memory.filters import MemoryFilter, matching_memories
from memory.models import LIVE_STATUSES, Memory, Status
from memory.replies import MemoryReply
from memory.search.copies import copies_of
from memory.search.packing import doubt_of
from memory.search.pipeline import hand_over, search
from memory.search.request import Query, SearchRequest
from memory.selectors import access_memory, lock_memories, tally
from memory.writing.creating import write_memory
from memory.writing.duplicates import Duplicate
from memory.writing.editing import edit_memory
from memory.writing.revising import revision
from memory.writing.schemas import MAX_CONTENT_LENGTH, Content, Draft, Edit
from memory.writing.status_changes import set_statuses
from memory.writing.superseding import supersede

Kind = Literal["fact", "preference", "procedure", "episode"]
Note = Annotated[str, Text(2000)]
Half = Annotated[str, Text(MAX_CONTENT_LENGTH // 2 - 10)]

_DURABLE_WEIGHT = 0.8
_IMPORTANT_WORDING = [
    (0.2, r"prefer\w*|always|never|rather|favou?rite|decid\w+|decision|agreed|chose|from now on"),
    (0.15, r"actually|correction|instead|wrong|mistake|steps?|procedure|how to|workflow"),
    (0.1, r"api|database|deploy\w*|config\w*|server|schema|bug|error|docker|sql|\w+_\w+|\w+(?=\()"),
]


class Exchange(Input):
    user_msg: Half
    ai_msg: Half
    session_id: Label | None = None
    workspace: Label | None = None


class Question(Input):
    query: Query
    top_k: Annotated[int, Field(strict=True, ge=1, le=100)] = 5
    workspace: Label | None = None
    min_relevance: Fraction | None = None


class Statement(Input):
    content: Content
    memory_type: Kind = "fact"
    evidence: Note | None = None
    workspace: Label | None = None


class Replacement(Input):
    memory_id: UUID
    content: Content
    memory_type: Kind | None = None
    evidence: Note | None = None


class Retirement(Input):
    memory_id: UUID
    reason: Note | None = None


class Place(Input):
    workspace: Label | None = None


class Receipt(Output):
    outcome: Literal[
        "created", "reinforced", "replaced", "forgotten", "not_found", "inactive", "rejected"
    ]
    """The last three are failures, though the reply's status is 200."""
    memory_id: UUID | None
    message: str

    @property
    def failed(self) -> bool:
        return self.outcome in ("not_found", "inactive", "rejected")


class Ingested(Receipt):
    importance: float


class Recalled(Output):
    id: UUID
    raw_content: str
    type: str
    agent_id: str
    date: str
    source_uri: str | None
    workspace: str | None
    threats: list[str]
    conflicts_with: list[UUID]
    perhaps_replaced_by: UUID | None
    caution: str | None = Field(None, exclude_if=lambda caution: caution is None)
    """With both dates, if it has perhaps been replaced."""
    relevance: float
    weak: bool
    score: float
    score_breakdown: dict[str, float]


class Recollection(Output):
    memories: list[Recalled]
    degraded: bool
    text: str = Field(exclude=True)
    """The same, as a model reads it."""


class Totals(Output):
    total: int
    by_type: dict[str, int]
    by_status: dict[str, int]


class _Explained(SearchRequest):
    def explains(self) -> bool:
        return True


def importance_of(text: str) -> float:
    cues = (
        bonus for bonus, words in _IMPORTANT_WORDING if re.search(rf"(?i)\b(?:{words})\b", text)
    )
    return round(0.45 + sum(cues) + 0.05 * (len(text) > 500), 2)


def ingest(*, actor: Actor, exchange: Exchange) -> Ingested:
    draft = Draft(
        content=f"User: {exchange.user_msg}\nAssistant: {exchange.ai_msg}",
        memory_type="episode",
        weight=importance_of(f"{exchange.user_msg}\n{exchange.ai_msg}"),
        run_id=exchange.session_id,
        workspace=exchange.workspace,
        # With its own time, the same exchange again is another episode.
        ts_valid_start=timezone.now(),
    )
    memory = write_memory(actor=_author(actor), draft=draft)
    return Ingested(**dict(_stored("created", memory)), importance=memory.weight)


def recall(*, actor: Actor, question: Question, fleet_id: str | None = None) -> Recollection:
    fleets = {"fleet_ids": [fleet_id]} if fleet_id else {}
    request = _Explained.model_validate(
        question.model_dump(include=set(Question.model_fields)) | fleets
    )
    results = search(actor=actor, request=request)
    hand_over(actor, "search", results, results.hits)
    hits = [(results.memories[hit.id].whole_id, hit) for hit in results.hits]
    memories = [
        Recalled(
            id=id,
            raw_content=hit.content,
            type=hit.memory_type,
            agent_id=hit.agent_id,
            date=hit.said_at.date().isoformat(),
            source_uri=hit.source_uri,
            workspace=hit.workspace,
            threats=hit.threats,
            conflicts_with=hit.conflicts_with,
            perhaps_replaced_by=hit.perhaps_replaced_by,
            caution=_caution(hit),
            relevance=round(hit.relevance or 0, 3),
            weak=hit.weak,
            score=round(hit.score or 0, 3),
            score_breakdown={
                k: round(v, 3) for k, v in (hit.score_parts or {}).items() if round(v, 3)
            },
        )
        for id, hit in hits
    ]
    degraded = results.plan.is_degraded
    return Recollection(
        memories=memories, degraded=degraded, text=quote_hits(hits, doubt=doubt_of(results.plan))
    )


def _caution(hit: MemoryReply) -> str | None:
    return (
        f"Of {hit.said_at.date()}{hit.caution()}. {HOW_TO_CONFIRM}"
        if hit.perhaps_replaced_by
        else None
    )


def remember(*, actor: Actor, statement: Statement) -> Receipt:
    draft = Draft(
        content=statement.content,
        memory_type=statement.memory_type,
        workspace=statement.workspace,
        weight=_DURABLE_WEIGHT,
        metadata={"evidence": statement.evidence} if statement.evidence else None,
    )
    try:
        return _stored("created", write_memory(actor=_author(actor), draft=draft))
    except Duplicate as repeat:
        message = "You knew this already. It now weighs more."
        return Receipt(outcome="reinforced", memory_id=repeat.original.id, message=message)


def replace(*, actor: Actor, replacement: Replacement) -> Receipt:
    if isinstance(old := _active(actor, replacement.memory_id), Receipt):
        return old
    # The tool cannot say whose fact it is or how long it holds, so those carry over.
    about = {name: value for name, value in old.metadata.items() if name != "evidence"}
    draft = Draft(
        content=replacement.content,
        weight=_DURABLE_WEIGHT,
        metadata=about | ({"evidence": replacement.evidence} if replacement.evidence else {}),
        expires_at=old.expires_at,
        pinned=old.pinned,
        supersedes_id=old.id,
        workspace=old.workspace,
    ).model_copy(update={"memory_type": replacement.memory_type or old.memory_type})
    if replacement.content.strip() == old.content.strip():
        return Receipt(outcome="rejected", memory_id=old.id, message="It says that already.")
    author, copies = _author(actor), copies_of(actor, old)
    try:
        with _with_copies(author, ChangeKind.WRITE, copies):
            new = write_memory(actor=author, draft=draft)
            left = _outdate_copies(author, copies, new) if copies and not new.hold else 0
    except Duplicate as repeat:
        message = "This memory says that already. Forget the old one instead."
        return Receipt(outcome="rejected", memory_id=repeat.original.id, message=message)
    except Conflict as error:
        return Receipt(outcome="rejected", memory_id=old.id, message=error.message)
    receipt = _stored("replaced", new)
    return receipt.model_copy(update={"message": receipt.message + _about_copies(left)})


@contextmanager
def _with_copies(actor: Actor, kind: ChangeKind, copies: list[UUID]) -> Iterator[None]:
    """A hit stands for its copies, so they change with it, and are undone with it."""
    with ExitStack() as together:
        if copies:
            together.enter_context(transaction.atomic())
            together.enter_context(as_one(new_change(actor, kind)))
        yield


def _outdate_copies(actor: Actor, ids: list[UUID], new: Memory) -> int:
    """Returns how many stay. Those who could not read the new one must keep theirs."""
    with revision(actor) as pending:
        replaced = [
            copy
            for copy in lock_memories(actor, ids).values()
            if copy.visibility == new.visibility and access.allows(actor, access.Action.EDIT, copy)
        ]
        for copy in replaced:
            supersede(pending, old=copy, new=new)
    return len(ids) - len(replaced)


def _about_copies(left: int) -> str:
    return f" Copies that are not yours to change are still recalled: {left}." if left else ""


def forget(*, actor: Actor, retirement: Retirement) -> Receipt:
    if isinstance(memory := _active(actor, retirement.memory_id), Receipt):
        return memory
    why = {"metadata": {"forgotten_because": retirement.reason}} if retirement.reason else {}
    edit = Edit.model_validate(
        {"status": Status.ARCHIVED, "expected_version": memory.version} | why
    )
    copies, left = copies_of(actor, memory), 0
    with _with_copies(actor, ChangeKind.ARCHIVE, copies):
        edit_memory(actor=actor, memory_id=memory.id, edit=edit)
        if copies:
            left = set_statuses(actor=actor, ids=copies, status=Status.ARCHIVED).total()
    message = "It is archived, and no longer recalled. Its text is kept." + _about_copies(left)
    return Receipt(outcome="forgotten", memory_id=memory.id, message=message)


def stats(*, actor: Actor, place: Place, fleet_id: str | None = None) -> Totals:
    filters = MemoryFilter(workspace=place.workspace, fleet_id=fleet_id)
    counts = tally(matching_memories(actor, filters).filter(parent=None))
    return Totals(total=counts.by_type.total(), by_type=counts.by_type, by_status=counts.by_status)


def _author(actor: Actor) -> Actor:
    if actor.agent is None:
        raise Invalid.field(
            "X-Agent-ID", "Required, unless the key is an agent's own", place="header"
        )
    return enrol(actor, None)


def _stored(outcome: Literal["created", "replaced"], memory: Memory) -> Receipt:
    message = "Stored, but others get it only after a review." if memory.hold else "Stored."
    return Receipt(outcome=outcome, memory_id=memory.id, message=message)


def _active(actor: Actor, memory_id: UUID) -> Memory | Receipt:
    try:
        memory = access_memory(actor, memory_id)
    except NotFound:
        message = "No such memory. Recall first, and use an id from there."
        return Receipt(outcome="not_found", memory_id=None, message=message)
    if memory.status not in LIVE_STATUSES:
        message = f"It is {memory.status} already. Recall again, for the current one."
        return Receipt(outcome="inactive", memory_id=memory.id, message=message)
    return memory.parent or memory
