"""A ruling stands only for as long as what it rests on does, and returns with that."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Q

from audit.changes import history
from audit.changes.lifts import lift
from audit.models import Effect
from core.actor import Actor
from governance import access
from knowledge.facts import rulings
from knowledge.facts.contradictions import weigh
from knowledge.facts.eligibility import (
    ASSERTED,
    SOUND,
    differ_in_subject,
    event_time,
    have_one_user,
    is_as_wide,
    is_sound,
    was_overruled,
)
from knowledge.facts.levels import level_of
from knowledge.facts.masked_pairs import say_the_same
from knowledge.facts.rulings import Grounds
from memory.models import Judge, Memory, Outcome, Ruling, Status
from memory.writing.revising import Revision, Touched, revision
from memory.writing.statuses import reason_for_status, status_is_by_hand

_TO_WEIGH = Q(outcome=Outcome.REPLACED) | Q(outcome=Outcome.SUSPECTED, judge=Judge.RULES)
_UNDONE = Grounds(Judge.PERSON, "Its status was set back by hand.")


def follow(pending: Revision, touched: Touched) -> None:
    if ids := touched.get("memory"):
        _review(pending, ids, may_weigh=False)


def review_rulings(actor: Actor, memories: Sequence[Memory]) -> None:
    """For what a model may have to weigh: rulings on new words, and marks made without one."""
    ids = [memory.id for memory in memories]
    if rulings.standing().filter(rulings.touching(ids), _TO_WEIGH).exists():
        with revision(actor) as pending:
            _review(pending, ids, may_weigh=True)


def _review(pending: Revision, ids: Collection[UUID], *, may_weigh: bool) -> None:
    affected = Ruling.objects.filter(rulings.touching(ids)).exclude(outcome=Outcome.KEPT_BOTH)
    ended = dict(affected.order_by("id").values_list("id", "ended_at"))
    ends = history.histories("ruling", [id for id in ended if ended[id]])
    lapsed = {id for (id, _), effects in ends.items() if effects[-1].follows}
    for ruling in Ruling.objects.filter(
        id__among={id for id in ended if not ended[id]} | lapsed
    ).order_by("id"):
        locked = rulings.lock([ruling.memory_id, ruling.other_id])
        ruling.memory, ruling.other = locked[ruling.memory_id], locked[ruling.other_id]
        if ruling.ended_at is not None:
            _revive(pending, ruling)
        elif ruling.outcome == Outcome.CONFLICT:
            _review_conflict(pending, ruling)
        elif ruling.outcome == Outcome.SUSPECTED:
            _review_mark(pending, ruling, may_weigh=may_weigh)
        elif ruling.outcome != Outcome.REPLACED:
            _review_archiving(pending, ruling)
        elif may_weigh or ruling.judge == Judge.PERSON or _has_same_words(ruling):
            _review_replacement(pending, ruling)


def _lapse(pending: Revision, ruling: Ruling) -> None:
    rulings.end(pending, ruling, "lapse", follows=True)


def _revive(pending: Revision, ruling: Ruling) -> None:
    holds = _HOLDS.get(ruling.outcome, _still_stands_in)
    if rulings.is_decided(ruling.memory, ruling.other) or not _has_same_words(ruling):
        return
    if holds(ruling):
        own = pending.caused_by([ruling.id])
        lapses = Effect.objects.filter(
            thing_id__among={each.thing_id for each in own}, follows=True
        )
        lift(
            pending, lapses.filter(lifts__overlap=[each.id for each in own]), "revive", follows=True
        )


def _has_same_words(ruling: Ruling) -> bool:
    return ruling.words == rulings.words_of(ruling.memory, ruling.other)


def _set_aside_by_hand(pending: Revision, ruling: Ruling) -> None:
    is_meant = _has_same_words(ruling) and any(
        map(status_is_by_hand, [ruling.memory, ruling.other])
    )
    rulings.end(pending, ruling, "lapse")
    if is_meant:
        rulings.record(pending, ruling.memory, Outcome.KEPT_BOTH, ruling.other, _UNDONE)


def _still_conflict(ruling: Ruling) -> bool:
    sides = (ruling.memory, ruling.other)
    are_both_meant = all(is_sound(side) and side.status in ASSERTED for side in sides)
    return _has_same_words(ruling) and are_both_meant and not differ_in_subject(*sides)


def _review_conflict(pending: Revision, ruling: Ruling) -> None:
    sides = (ruling.memory, ruling.other)
    if not _still_conflict(ruling):
        _lapse(pending, ruling)
    elif all(side.status != Status.CONFLICTED for side in sides):
        may_clear = all(access.allows(pending.actor, access.Action.EDIT, side) for side in sides)
        if may_clear and any(map(status_is_by_hand, sides)):
            _set_aside_by_hand(pending, ruling)
        else:
            rulings.mark_conflicted(pending, ruling)


def _is_still_suspected(mark: Ruling) -> bool:
    older, later = mark.memory, mark.other
    is_later = event_time(later) >= (older.ts_valid_start or older.created_at)
    return _still_conflict(mark) and is_later and have_one_user(older, later)


def _review_mark(pending: Revision, mark: Ruling, *, may_weigh: bool) -> None:
    older, later = mark.memory, mark.other
    if _is_still_suspected(mark):
        if may_weigh and mark.judge == Judge.RULES and weigh(older, later) is None:
            rulings.end(pending, mark, "lapse")
        return
    if _has_same_words(mark) and later.status == Status.OUTDATED:
        pass_mark_on(
            pending, older, later, Grounds(Judge(mark.judge), mark.reason, mark.confidence)
        )
    _lapse(pending, mark)


def pass_mark_on(pending: Revision, older: Memory, later: Memory, grounds: Grounds) -> None:
    """Marks `older` with `later` or, if that is outdated, with what stands in its place now."""
    seen = {older}
    while later.status == Status.OUTDATED and later not in seen:
        seen.add(later)
        later = rulings.successors(later).filter(SOUND).order_by("id").first() or later
    would_be = Ruling(memory=older, other=later, words=rulings.words_of(older, later))
    if _is_still_suspected(would_be) and not say_the_same(older, later):
        rulings.mark(pending, older, later, grounds)


def _review_replacement(pending: Revision, ruling: Ruling) -> None:
    older, later = ruling.memory, ruling.other
    if not rulings.successors(older).filter(id=later.id).exists():
        _set_aside_by_hand(pending, ruling)
    elif not _still_replaces(ruling):
        heir = rulings.successors(later).filter(SOUND).order_by("id").first()
        if heir and heir != older and older.status == Status.OUTDATED and is_as_wide(heir, older):
            grounds = Grounds(Judge(ruling.judge), ruling.reason, ruling.confidence)
            if not rulings.is_decided(older, heir):
                rulings.replace(pending, older, heir, grounds)
        _lapse(pending, ruling)


def _still_replaces(ruling: Ruling) -> bool:
    older, later = ruling.memory, ruling.other
    if later.has_expired or (later.deleted_at and reason_for_status(later) == "expire"):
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
    if not finding or level_of(older, later, finding)[0] != Outcome.REPLACED:
        return False
    ruling.words = rulings.words_of(older, later)
    ruling.save(update_fields=["words"])
    return True


def _review_archiving(pending: Revision, ruling: Ruling) -> None:
    if ruling.memory.status in ASSERTED and ruling.outcome != Outcome.CONSOLIDATED:
        _set_aside_by_hand(pending, ruling)
    elif ruling.judge != Judge.PERSON and not _still_stands_in(ruling):
        _lapse(pending, ruling)


def _still_stands_in(ruling: Ruling) -> bool:
    memory, kept = ruling.memory, ruling.other
    is_merged_in_turn = kept.status == Status.ARCHIVED and reason_for_status(kept) == "merge"
    has_heir = kept.status == Status.OUTDATED and rulings.successors(kept).exists()
    is_kept = kept.status in ASSERTED or has_heir or is_merged_in_turn
    if not (is_kept and is_sound(kept) and is_as_wide(kept, memory)):
        return False
    return _has_same_words(ruling) or say_the_same(memory, kept)


_HOLDS = {
    Outcome.SUSPECTED.value: _is_still_suspected,
    Outcome.CONFLICT.value: _still_conflict,
    Outcome.REPLACED.value: _still_replaces,
}
