"""A ruling stands only for as long as what it rests on does."""

from collections.abc import Sequence

from core.actor import Actor
from governance import access
from governance.identity import act_as
from knowledge.facts import rulings
from knowledge.facts.comparison import Verdict, says_the_same
from knowledge.facts.contradictions import objection_to_replacing, weigh
from knowledge.facts.eligibility import (
    ASSERTED,
    SOUND,
    differ_in_subject,
    event_time,
    is_as_wide,
    is_sound,
    last_status_change,
    status_is_by_hand,
    was_overruled,
)
from knowledge.facts.rulings import Grounds
from memory.models import Judge, Memory, Outcome, Ruling, Status
from memory.writing.revising import Revision, revision

_UNDONE = Grounds(Judge.PERSON, "Its status was set back by hand.")


def review_rulings(actor: Actor, memories: Sequence[Memory]) -> None:
    affected = rulings.standing().filter(rulings.touching([memory.id for memory in memories]))
    pairs = list(affected.exclude(outcome=Outcome.KEPT_BOTH).values_list("id", "memory", "other"))
    flagged = [memory.id for memory in memories if memory.status == Status.CONFLICTED]
    if not pairs and not flagged:
        return
    with revision(actor) as pending:
        locked = rulings.lock({*flagged, *(id for _, *ends in pairs for id in ends)})
        for ruling in rulings.standing().filter(id__in=[id for id, *_ in pairs]).order_by("id"):
            ruling.memory, ruling.other = locked[ruling.memory_id], locked[ruling.other_id]
            _REVIEWS.get(ruling.outcome, _review_archiving)(pending, ruling)
        for memory in locked.values():
            if memory.status == Status.CONFLICTED and _was_flagged_by_a_ruling(memory):
                rulings.unflag(pending, memory, "lapse")


def _was_flagged_by_a_ruling(memory: Memory) -> bool:
    return last_status_change(memory) is not None and not status_is_by_hand(memory)


def _has_same_words(ruling: Ruling) -> bool:
    return ruling.words == rulings.words_of(ruling.memory, ruling.other)


def _set_aside_by_hand(pending: Revision, ruling: Ruling) -> None:
    rulings.end(pending, ruling)
    if _has_same_words(ruling) and any(map(status_is_by_hand, [ruling.memory, ruling.other])):
        rulings.record(pending, ruling.memory, Outcome.KEPT_BOTH, ruling.other, _UNDONE)


def _review_conflict(pending: Revision, ruling: Ruling) -> None:
    sides = (ruling.memory, ruling.other)
    are_both_meant = all(is_sound(side) and side.status in ASSERTED for side in sides)
    if not _has_same_words(ruling) or not are_both_meant or differ_in_subject(*sides):
        rulings.end(pending, ruling)
    elif all(side.status != Status.CONFLICTED for side in sides):
        if _was_cleared_with_the_right(pending.actor, sides):
            _set_aside_by_hand(pending, ruling)
        else:
            rulings.mark_conflicted(pending, *sides)


def _was_cleared_with_the_right(system: Actor, sides: Sequence[Memory]) -> bool:
    changes = [before for side in sides if (before := side.before_its_status())]
    if (last := max(changes, key=lambda before: before.replaced_at, default=None)) is None:
        return False
    clearer = act_as(system, last.replaced_by)
    return all(access.allows(clearer, access.Action.EDIT, side) for side in sides)


def _review_replacement(pending: Revision, ruling: Ruling) -> None:
    older, later = ruling.memory, ruling.other
    if not rulings.successors(older).filter(id=later.id).exists():
        # After a rollback it lies dormant, since that may be undone.
        if later.withdrawn_by_id is None:
            _set_aside_by_hand(pending, ruling)
    elif not _still_replaces(ruling):
        heir = rulings.successors(later).filter(SOUND).order_by("id").first()
        if heir and heir != older and older.status == Status.OUTDATED and is_as_wide(heir, older):
            grounds = Grounds(Judge(ruling.judge), ruling.reason, ruling.confidence)
            if not rulings.is_decided(older, heir):
                rulings.replace(pending, older, heir, grounds)
        rulings.take_back(pending, ruling, "lapse")


def _still_replaces(ruling: Ruling) -> bool:
    older, later = ruling.memory, ruling.other
    if later.has_expired or (later.deleted_at and last_status_change(later) == "expire"):
        # That a fact has had its day does not make the one before it true again.
        return True
    is_retracted = later.status in (Status.CANCELLED, Status.PENDING) or was_overruled(later)
    if is_retracted or not is_sound(later):
        return False
    if ruling.judge == Judge.PERSON:
        return _has_same_words(ruling)
    is_earlier_now = event_time(later) < (older.ts_valid_start or older.created_at)
    if is_earlier_now or differ_in_subject(older, later) or not is_as_wide(later, older):
        return False
    if _has_same_words(ruling):
        return True
    finding = weigh(older, later)
    if (
        not finding
        or finding.verdict is not Verdict.REPLACES
        or objection_to_replacing(older, later)
    ):
        return False
    ruling.words = rulings.words_of(older, later)
    ruling.save(update_fields=["words"])
    return True


def _review_archiving(pending: Revision, ruling: Ruling) -> None:
    if ruling.memory.status in ASSERTED and ruling.outcome != Outcome.CONSOLIDATED:
        _set_aside_by_hand(pending, ruling)
    elif ruling.judge != Judge.PERSON and not _still_stands_in(ruling):
        rulings.take_back(pending, ruling, "lapse")


def _still_stands_in(ruling: Ruling) -> bool:
    memory, kept = ruling.memory, ruling.other
    is_merged_in_turn = kept.status == Status.ARCHIVED and last_status_change(kept) == "merge"
    has_heir = kept.status == Status.OUTDATED and rulings.successors(kept).exists()
    is_kept = kept.status in ASSERTED or has_heir or is_merged_in_turn
    if not (is_kept and is_sound(kept) and is_as_wide(kept, memory)):
        return False
    return _has_same_words(ruling) or says_the_same(memory.content, kept.content)


_REVIEWS = {
    Outcome.CONFLICT.value: _review_conflict,
    Outcome.REPLACED.value: _review_replacement,
}
