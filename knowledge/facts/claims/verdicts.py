"""A claim's status follows from its evidence, unless someone has set it by hand."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from audit.changes.lifts import lift
from core import jobs
from core.actor import Actor
from knowledge.facts import derived, rulings
from knowledge.facts.claims import grounds, quotes
from knowledge.facts.eligibility import ASSERTED, is_as_wide, is_sound, was_overruled
from memory.models import LIVE_STATUSES, Claim, Evidence, Judge, Memory, Status
from memory.policy import SETTLE_JOB
from memory.writing.duplicates import live_twin
from memory.writing.judging import WIDTH
from memory.writing.revising import Revision, Touched, revision
from memory.writing.statuses import reason_for_status, status_is_by_hand
from memory.writing.superseding import end_of

CANDIDATE_LIFE = timedelta(days=7)

_MOST_WEIGHED = 200
_OUT_FOR_WANT = "evidence"


def stance_of(claim: Claim) -> grounds.Stance:
    memory = claim.memory
    return grounds.Stance(
        claim.subject, memory.predicate or "", memory.object_value or "", claim.negated
    )


def void_because(claim: Claim, evidence: Evidence) -> str | None:
    source = evidence.source
    if not is_sound(source) or source.status == Status.CANCELLED or was_overruled(source):
        return "Its source has been deleted, cancelled, overruled, held or rolled back."
    if not is_as_wide(source, claim.memory):
        return "Its source has fewer readers than the claim."
    return "Its source no longer says this." if is_unsaid(evidence) else None


def is_unsaid(evidence: Evidence) -> bool:
    source = evidence.source
    if evidence.turn is not None or source.content_digest == evidence.source_digest:
        return False
    at = source.content.find(evidence.quote)
    around = grounds.sentence_around(source.content, at, at + len(evidence.quote))
    return at < 0 or quotes.without_label(around) != evidence.sentence


class Weighed(NamedTuple):
    kept: list[Evidence]
    enough: list[Evidence]
    """Each of these bears the claim out by itself."""


def weighed(claim: Claim) -> Weighed:
    cited = (
        claim.evidence.filter(withdrawn_by=None).select_related("source").order_by("is_echo", "id")
    )
    kept = [each for each in cited[:_MOST_WEIGHED] if not void_because(claim, each)]
    return Weighed(kept, [each for each in kept if not grounds.objections(stance_of(claim), each)])


def verdict(claim: Claim) -> tuple[dict[str, Any], str] | None:
    """What should change about the claim's memory, and why."""
    memory = claim.memory
    if not is_sound(memory) or _is_decided(memory):
        return None
    kept, enough = weighed(claim)
    end = None
    if any(each.source.status != Status.OUTDATED for each in enough):
        status, reason = Status.ACTIVE, "Its evidence bears it out."
    elif enough:
        status, reason = Status.OUTDATED, "All that bore it out is outdated."
        ends = [each.source.ts_valid_end or each.source.updated_at for each in enough]
        end = end_of(memory, max(ends))
    elif not kept:
        status, reason = Status.ARCHIVED, "None of its evidence stands."
    elif max(each.created_at for each in kept) + CANDIDATE_LIFE > timezone.now():
        status, reason = Status.PENDING, " ".join(grounds.objections(stance_of(claim), kept[0]))
    else:
        status, reason = Status.ARCHIVED, "It was a candidate for a week."
    if status == memory.status or (status is Status.ACTIVE and memory.status in ASSERTED):
        return None
    was_closed = memory.status == Status.OUTDATED
    changes = {"status": status} | ({"ts_valid_end": end} if end or was_closed else {})
    return None if live_twin(memory, changes) else (changes, reason)


def _is_decided(memory: Memory) -> bool:
    if memory.status == Status.OUTDATED and reason_for_status(memory) != "adjudicate":
        return True
    by_a_person = rulings.standing().filter(rulings.touching([memory.id]), judge=Judge.PERSON)
    return status_is_by_hand(memory) or by_a_person.exists()


def adjudicate(pending: Revision, claim: Claim) -> None:
    """Its memory is locked. One that is borne out again is as it was before."""
    memory = claim.memory
    if (found := verdict(claim)) and found[0]["status"] in LIVE_STATUSES:
        verdicts = [each for each in pending.standing(memory) if each.cause == _OUT_FOR_WANT]
        lift(pending, verdicts, "adjudicate", held=[memory], follows=True)
        found = verdict(claim) if verdicts else found
    if found:
        cause = None if found[0]["status"] in LIVE_STATUSES else _OUT_FOR_WANT
        pending.change(memory, "adjudicate", found[0], cause=cause, follows=True)


def follow(pending: Revision, touched: Touched) -> None:
    ids = touched.get("memory", ())
    shaken = Q(source__among=ids) | Q(claim__among=ids) | Q(id__among=touched.get("evidence", ()))
    for id in sorted(set(Evidence.objects.filter(shaken).values_list("claim", flat=True))):
        (claim,) = locked_claims([id])
        adjudicate(pending, claim)
        derived.keep_to(pending, claim.memory, {"visibility": _ceiling(claim)})


def _ceiling(claim: Claim) -> str | None:
    """It may be as wide as the widest of its sources."""
    cited = claim.evidence.filter(withdrawn_by=None).select_related("source")[:_MOST_WEIGHED]
    ceilings = [derived.ceiling(claim.memory, each.source, each.created_at) for each in cited]
    return (
        None if None in ceilings else max(map(str, ceilings), key=WIDTH.__getitem__, default=None)
    )


def locked_claims(ids: Sequence[UUID]) -> Iterator[Claim]:
    locked = rulings.lock(ids)
    for claim in Claim.objects.filter(memory__in=locked).order_by("memory"):
        claim.memory = locked[claim.memory_id]
        yield claim


def follow_sources(actor: Actor, memories: Sequence[Memory]) -> None:
    """Finds each quote again in a source that was edited, and lets a candidate's week run out."""
    by_id = {memory.id: memory for memory in memories}
    cited = list(Evidence.objects.filter(Q(source__in=by_id) | Q(claim__in=by_id)))
    if not cited:
        return
    with revision(actor) as pending:
        for evidence in cited:
            if evidence.source_id in by_id and evidence.turn is None:
                _follow_the_quote(evidence, by_id[evidence.source_id].content)
        for claim in locked_claims(sorted({e.claim_id for e in cited} & by_id.keys())):
            adjudicate(pending, claim)
            if claim.memory.status == Status.PENDING:
                _look_again_when_it_lapses(claim)


def _follow_the_quote(evidence: Evidence, content: str) -> None:
    if not content.startswith(evidence.quote, evidence.start) and evidence.quote in content:
        evidence.start = content.index(evidence.quote)
        evidence.save(update_fields=["start"])


def _look_again_when_it_lapses(claim: Claim) -> None:
    lapses_at = claim.evidence.latest("id").created_at + CANDIDATE_LIFE
    if lapses_at > timezone.now():
        once = f"{claim.memory_id} {lapses_at}"
        jobs.enqueue(SETTLE_JOB, ids=[str(claim.memory_id)], run_after=lapses_at, once=once)
