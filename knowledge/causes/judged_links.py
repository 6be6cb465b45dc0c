"""An LLM's second look at a turn: a better type, and links in place of the guessed ones."""

from typing import Annotated, Literal
from uuid import UUID

from django.db.models import Q
from pydantic import BaseModel, Field

from core import jobs
from core.actor import Actor
from core.errors import RefusedByPolicy
from core.schema import Text
from governance import consulting
from inference.llm import Task
from knowledge.causes import links
from knowledge.causes.turns import BeadType
from memory.in_service import (
    RELEASED,
)
from memory.models import Link, Memory, Origin, Relation
from memory.search.packing import quoted
from memory.selectors import keep_from_erasure
from memory.writing.deriving import widest_visibility
from memory.writing.judging import WIDTH
from memory.writing.keeper import link_event
from memory.writing.revising import revision

JOB = "judge_links"
_SHORTLIST = 12
_NEW_LENGTH, _QUOTED_LENGTH = 4000, 600
_MEANINGS = {
    "cause": (Relation.CAUSED_BY, False),
    "effect": (Relation.CAUSED_BY, True),
    "blocker": (Relation.BLOCKED_BY, False),
    "resolved": (Relation.RESOLVES, False),
    "evidence": (Relation.SUPPORTS, True),
}


class Verdict(BaseModel):
    number: int
    role: Literal["cause", "effect", "blocker", "resolved", "evidence"]
    confidence: Annotated[float, Field(ge=0, le=1)]
    reason: Annotated[str, Text(300)]


class Judgement(BaseModel):
    type: BeadType
    links: Annotated[list[Verdict], Field(max_length=_SHORTLIST)]


JUDGE = Task(
    "links",
    "fast",
    "You get a new note and numbered earlier ones. Give the new note's type. Then list each "
    "earlier note that is its direct cause, its effect, a blocker of it, a problem that it has "
    "resolved, or evidence for it, with your confidence and a short reason. Leave out notes that "
    "only share a topic.",
    Judgement,
    max_tokens=900,
)


def enqueue(bead: Memory, shortlist: list[UUID], *, may_retype: bool) -> None:
    if (shortlist or may_retype) and consulting.tiers() is not None:
        others = [str(id) for id in shortlist[:_SHORTLIST]]
        jobs.enqueue(JOB, bead_id=str(bead.id), others=others, may_retype=may_retype)


def _fit_to_send(ids: list[str]) -> list[Memory]:
    rows = Memory.objects.filter(RELEASED, id__in=ids)
    return list(rows.exclude(system_metadata__has_key="threats").order_by("id"))


@jobs.handler(JOB, slow=True)
def judge_links(*, actor: Actor, bead_id: str, others: list[str], may_retype: bool) -> None:
    if consulting.tiers() is None or not (found := _fit_to_send([bead_id])):
        return
    (bead,) = found
    # A reason may quote any of them, to whoever can read the bead.
    shortlist = [
        other
        for other in _fit_to_send(others)
        if WIDTH[widest_visibility(bead, [other])] >= WIDTH[bead.visibility]
    ]
    notes = [f"[{n}]\n{quoted(m.content[:_QUOTED_LENGTH])}" for n, m in enumerate(shortlist, 1)]
    new = f"New\n{quoted(bead.content[:_NEW_LENGTH])}"
    judgement = consulting.consult_in_job(JUDGE, "".join([new, *notes]))

    with revision(actor) as pending:
        current = Memory.objects.select_for_update(no_key=True).filter(id=bead.id).first()
        if current is None or current.content != bead.content:
            return
        if may_retype and current.version == 1 and judgement.type != current.memory_type:
            pending.amend(current, "enrich", {"memory_type": judgement.type})
        pairs = Q(source=bead, target__in=shortlist) | Q(target=bead, source__in=shortlist)
        for link in Link.objects.filter(pairs, origin=Origin.HEURISTIC, retracted_at=None):
            pending.note(link_event("retract", link))
            link.delete()
        kept = keep_from_erasure([other.id for other in shortlist])
        numbered = {n: other for n, other in enumerate(shortlist, 1) if other.id in kept}
        for verdict in judgement.links:
            if (other := numbered.get(verdict.number)) and (made := _link(bead, other, verdict)):
                pending.note(link_event("judge", made))


def _link(bead: Memory, other: Memory, verdict: Verdict) -> Link | None:
    """None where someone has stated or retracted it, or the LLM's words are suspect."""
    try:
        reason = links.checked_reason(verdict.reason)
    except RefusedByPolicy:
        return None
    relation, is_reversed = _MEANINGS[verdict.role]
    source, target = (other, bead) if is_reversed else (bead, other)
    fields = {"origin": Origin.MODEL, "confidence": verdict.confidence, "reason": reason}
    link, is_new = Link.objects.get_or_create(
        source=source,
        relation=relation,
        target=target,
        defaults=fields | {"agent_id": bead.agent_id},
    )
    return link if is_new else None
