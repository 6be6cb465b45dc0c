"""What an LLM adds to a memory after its write: better labels and, if it is long, its facts.

Both live in the memory's own rows, so they share its readers, its edits and its end.
"""

from typing import Annotated, Any, get_args

from pydantic import BaseModel, Field

from core import jobs
from core.actor import Actor
from core.errors import RefusedByPolicy
from core.schema import Text
from core.tokens import estimate_tokens
from governance import consulting, scanning
from governance.screening import Screen
from inference.llm import Task
from memory.in_service import (
    NOT_GONE,
)
from memory.jobs import quoted_facts
from memory.models import Memory
from memory.policy import FACTS_JOB, LABEL_JOB, enrichment_settings
from memory.writing.revising import Passages, embed_passages, revision

_LABELLED_LENGTH = 6000


class Labels(BaseModel):
    memory_type: quoted_facts.GuessedType
    title: Annotated[str, Text(300)]
    summary: Annotated[str, Text(1000)]
    tags: Annotated[list[Annotated[str, Text(60)]], Field(max_length=10)]


LABEL = Task(
    "label",
    "fast",
    "Label a note that an AI agent has saved, in the note's language. Give its type, a title of "
    "up to ten words, a summary of one sentence, and up to five short tags to find it by.",
    Labels,
    max_tokens=400,
)


def _fit_to_send(memory_id: str, content_hash: str, *, lock: bool = False) -> Memory | None:
    """None if it has gone or been rewritten since, or might take the model over."""
    rows = Memory.objects.filter(NOT_GONE, id=memory_id)
    memory = (rows.select_for_update(no_key=True) if lock else rows).first()
    is_wanted = enrichment_settings.current().enabled and consulting.tiers() is not None
    if memory is None or not is_wanted or "threats" in memory.system_metadata:
        return None
    return memory if memory.content_hash == content_hash else None


@jobs.handler(LABEL_JOB, slow=True)
def label_memory(*, actor: Actor, memory_id: str, content_hash: str) -> None:
    memory = _fit_to_send(memory_id, content_hash)
    if memory is None or memory.summary is not None:
        return
    labels = _screened(consulting.consult_in_job(LABEL, memory.content[:_LABELLED_LENGTH]))
    with revision(actor) as pending:
        if memory := _fit_to_send(memory_id, content_hash, lock=True):
            stated = {"title": memory.title_is_stated, "memory_type": memory.type_is_stated}
            # No new version, which would fail the author's next `expected_version`.
            pending.amend(memory, "enrich", {n: v for n, v in labels.items() if not stated.get(n)})


def _screened(labels: Labels) -> dict[str, Any]:
    try:
        fields = Screen("write").fields(labels.model_dump())
    except RefusedByPolicy as error:
        raise jobs.Failure(f"The LLM's answer was refused. {error.message}") from None
    if threats := scanning.scan("\n".join([fields["title"], fields["summary"], *fields["tags"]])):
        raise jobs.Failure(f"The LLM's answer was suspect: {', '.join(sorted(threats))}.")
    # Small models copy the schema's list of types, which would match every search for a "plan".
    tags = dict.fromkeys(tag.strip() for tag in fields["tags"])
    return fields | {"tags": [tag for tag in tags if tag not in get_args(quoted_facts.GuessedType)]}


@jobs.handler(FACTS_JOB, slow=True)
def extract_facts(
    *, actor: Actor, memory_id: str, content_hash: str, start: int = 0, read_on: bool = True
) -> None:
    """Reads one piece, and leaves a job for the next."""
    if (memory := _fit_to_send(memory_id, content_hash)) is None:
        return
    piece = _piece(memory.content, start)
    if not read_on or (end := start + len(piece)) == len(memory.content):
        _add_facts(actor, memory_id, content_hash, piece)
        return
    whose: dict[str, Any] = {"memory_id": memory_id, "content_hash": content_hash}
    with jobs.set_aside_on_error(FACTS_JOB, **whose, start=start, read_on=False):
        _add_facts(actor, memory_id, content_hash, piece)
    jobs.enqueue(FACTS_JOB, **whose, start=end, once=f"{memory_id} {content_hash} {end}")


def _add_facts(actor: Actor, memory_id: str, content_hash: str, piece: str) -> None:
    answer = consulting.consult_in_job(quoted_facts.task("facts"), piece)
    facts = {fact.content: fact.quote for fact in quoted_facts.sound_facts(answer, piece)}
    passages = {content: Passages(content) for content in facts}
    embed_passages(list(passages.values()))
    with revision(actor) as pending:
        memory = _fit_to_send(memory_id, content_hash, lock=True)
        if memory is None or not memory.child_count:
            return
        known = set(memory.chunks.filter(content__in=facts).values_list("content", flat=True))
        pending.add_facts(memory, [(passages[c], facts[c]) for c in facts if c not in known])


def _piece(content: str, start: int) -> str:
    piece = content[start : start + 4 * quoted_facts.PIECE_TOKENS]
    while estimate_tokens(piece) > quoted_facts.PIECE_TOKENS:
        piece = piece[: len(piece) * 9 // 10]
    if start + len(piece) == len(content):
        return piece
    breaks = (piece.rfind(mark, len(piece) // 2) for mark in ("\n\n", "\n", ". ", "。", " "))
    return piece[: next((at + 1 for at in breaks if at >= 0), None)]
