"""An LLM's second look at a mark. Its answer is a guess too, so it retires only where asked to."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from audit.models import Kind
from core import jobs
from core.actor import Actor
from governance import consulting
from inference.llm import Task
from knowledge.facts import rulings
from knowledge.facts.comparison import Finding, Verdict
from knowledge.facts.contradictions import ARBITRATE_JOB
from knowledge.facts.eligibility import ASSERTED, is_sound
from knowledge.facts.levels import level_of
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
    marks = rulings.standing().filter(id=ruling_id, outcome=Outcome.SUSPECTED)
    if (
        consulting.tiers() is None
        or (mark := marks.select_related("memory", "other").first()) is None
    ):
        return
    older, later = mark.memory, mark.other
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
        if not marks.exists() or not all(m.status in ASSERTED for m in locked.values()):
            return
        mark.memory, mark.other = older, later = locked[older.id], locked[later.id]
        if rulings.words_of(older, later) != mark.words:
            return
        # The reasons are ours, since an LLM's would quote the memories.
        likely = Finding(Verdict.LIKELY, answer.confidence, "The later one changes the fact.")
        if answer.verdict == "both_true":
            rulings.end(pending, mark, "arbitrate")
            grounds = Grounds(Judge.LLM, "Both can hold at once.", answer.confidence)
            rulings.record(pending, older, Outcome.KEPT_BOTH, later, grounds)
        elif level_of(older, later, likely)[0] == Outcome.REPLACED:
            rulings.end(pending, mark, "arbitrate")
            rulings.replace(
                pending, older, later, Grounds(Judge.LLM, likely.reason, answer.confidence)
            )
