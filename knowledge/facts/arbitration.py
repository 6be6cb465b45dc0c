"""An LLM's second look at a conflict that is one only because the wording is unclear."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from audit.models import Kind
from core import jobs
from core.actor import Actor
from governance import consulting
from inference.llm import Task
from knowledge.facts import rulings
from knowledge.facts.contradictions import ARBITRATE_JOB, objection_to_replacing
from knowledge.facts.eligibility import ASSERTED, is_sound
from knowledge.facts.rulings import Grounds
from memory.models import Judge, Outcome
from memory.search.packing import quoted
from memory.writing.revising import revision

_SURE = 0.8


class Arbitration(BaseModel):
    verdict: Literal["replaced", "both_true", "unsure"]
    confidence: Annotated[float, Field(ge=0, le=1)]


ARBITRATE = Task(
    "conflicts",
    "strong",
    "You get an earlier and a later note. Answer `replaced` only if they are about the same "
    "subject, place and period, and the later one makes all that the earlier one says untrue. "
    "Answer `both_true` if both can hold now. Otherwise, as when only a part of the earlier note "
    "has changed, answer `unsure`.",
    Arbitration,
    max_tokens=200,
)


@jobs.handler(ARBITRATE_JOB, slow=True)
def arbitrate(*, actor: Actor, ruling_id: str) -> None:
    waiting = rulings.standing().filter(id=ruling_id).select_related("memory", "other")
    if consulting.tiers() is None or (conflict := waiting.first()) is None:
        return
    older, later = conflict.memory, conflict.other
    # If it has ruled on them before, someone has undone that.
    was_asked = rulings.between(older, later).filter(judge=Judge.LLM).exists()
    if was_asked or not (is_sound(older) and is_sound(later)):
        return
    answer = consulting.consult_in_job(
        ARBITRATE, f"Earlier\n{quoted(older.content)}Later\n{quoted(later.content)}"
    )
    if answer.verdict == "unsure" or answer.confidence < _SURE:
        return

    with revision(actor, Kind.RULING) as pending:
        locked = rulings.lock([older.id, later.id])
        if not waiting.exists() or not all(m.status in ASSERTED for m in locked.values()):
            return
        older, later = locked[older.id], locked[later.id]
        if rulings.words_of(older, later) != conflict.words or objection_to_replacing(older, later):
            return
        conflict.memory, conflict.other = older, later
        rulings.end(pending, conflict, "arbitrate")
        # The reasons are ours, since an LLM's would quote the memories.
        if answer.verdict == "replaced":
            grounds = Grounds(Judge.LLM, "The later one changes the fact.", answer.confidence)
            rulings.replace(pending, older, later, grounds)
        else:
            grounds = Grounds(Judge.LLM, "Both can hold at once.", answer.confidence)
            rulings.record(pending, older, Outcome.KEPT_BOTH, later, grounds)
