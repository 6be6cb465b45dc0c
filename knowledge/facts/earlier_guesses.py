"""Version 0.1.0 retired facts and asked people on a guess. This turns those rulings into marks."""

from django.db.models import Exists, OuterRef, QuerySet

from audit.models import Change, Kind
from core import jobs
from core.actor import Actor
from knowledge.facts import rulings
from knowledge.facts.contradictions import weigh
from knowledge.facts.eligibility import timed
from knowledge.facts.lapses import pass_mark_on
from knowledge.facts.levels import level_of
from knowledge.facts.rulings import Grounds
from memory.models import Judge, Memory, Outcome, Ruling
from memory.policy import upkeep_settings
from memory.writing.revising import revision

JOB = "revisit_guesses"
_AT_ONCE = 20


def _of_0_1_0() -> QuerySet[Ruling]:
    """The change that was made of such a ruling has the ruling's own id."""
    servers = rulings.standing().exclude(judge=Judge.PERSON)
    disputes = servers.filter(outcome__in=[Outcome.REPLACED, Outcome.CONFLICT])
    return disputes.filter(Exists(Change.objects.filter(id=OuterRef("id"))))


def enqueue() -> None:
    if _of_0_1_0().exists():
        jobs.enqueue(JOB)


@jobs.handler(JOB, atomic=False)
def revisit(*, actor: Actor, ids: list[str] | None = None) -> None:
    if upkeep_settings.current().contradictions in ("retire", "flag"):
        return
    if ids is None:
        found = [str(id) for id in _of_0_1_0().order_by("-id").values_list("id", flat=True)]
        starts = range(0, len(found), _AT_ONCE)
        jobs.enqueue_each(JOB, [{"ids": found[at : at + _AT_ONCE]} for at in starts])
        return
    for ruling in _of_0_1_0().filter(id__in=ids).order_by("-id"):
        if not _would_be_made_today(ruling):
            _make_a_mark(actor, ruling)


def _would_be_made_today(ruling: Ruling) -> bool:
    sides = timed(Memory.objects.all()).in_bulk([ruling.memory_id, ruling.other_id])
    older, later = sides[ruling.memory_id], sides[ruling.other_id]
    finding = weigh(older, later)
    return finding is not None and level_of(older, later, finding)[0] == ruling.outcome


def _make_a_mark(actor: Actor, ruling: Ruling) -> None:
    with revision(actor, Kind.RULING) as pending:
        locked = rulings.lock([ruling.memory_id, ruling.other_id])
        if rulings.standing().filter(id=ruling.id).exists():
            ruling.memory, ruling.other = locked[ruling.memory_id], locked[ruling.other_id]
            rulings.end(pending, ruling, "lapse")
            grounds = Grounds(Judge(ruling.judge), ruling.reason, ruling.confidence)
            pass_mark_on(pending, ruling.memory, ruling.other, grounds)
