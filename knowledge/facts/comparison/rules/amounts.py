"""Another amount, date or time for the same thing."""

from collections.abc import Iterator

from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.changes import Change, Kind, is_about_someone, leaves_no_doubt
from knowledge.facts.comparison.overlap import Overlap
from knowledge.facts.comparison.words import Sort, Word

_BOUNDS = frozenset({"than", "over", "above", "under", "below", "about", "around"})


def new_measure(overlap: Overlap) -> Change | None:
    old, new = overlap.old, overlap.new
    was, now = next(differing_measures(overlap), ([], []))
    if not was or (new.is_past and not new.tells_of_change) or v.ADDING.search(new.sentence):
        return None
    kind = Kind.TIME if was[0].sort is Sort.TIME else Kind.AMOUNT
    if kind is Kind.TIME:
        if (_may_recur(overlap, was) and not new.tells_of_change) or _is_for_some_days(overlap):
            return None
        was, now = ([w for w in clause.content if w.sort is Sort.TIME] for clause in (old, new))
        was = [word for word in was if not word.in_subject]
        now = [word for word in now if not word.is_former and not word.is_aside] or now
    elif (was[0].lead in _BOUNDS) != (now[0].lead in _BOUNDS) and not new.tells_of_change:
        return None
    rest = overlap.apart_from(was, now)
    # Another amount that differs too is a condition, as in "1 hour for 5 seats".
    if not was or (kind is Kind.AMOUNT and len(was) > 1):
        return None
    is_plain = leaves_no_doubt(rest) or (overlap.disowns(was) and rest.coverage >= 0.5)
    return Change(kind, rest, is_plain)


def shifted_measure(overlap: Overlap) -> Change | None:
    """ "The bonus was doubled": the value has gone, though no other is given."""
    new = overlap.new
    was = [word for word in overlap.gone if word.measure and not word.in_subject]
    if (
        not was
        or new.verb is None
        or any(word.measure for word in overlap.come if word.lead == "to")
    ):
        return None
    is_time = was[0].sort is Sort.TIME
    verbs = "postponed rescheduled delayed slipped" if is_time else "doubled halved tripled"
    if new.verb.text not in verbs.split() and not (is_time and new.verb.text == "extended"):
        return None
    rest = overlap.apart_from(was, [word for word in overlap.come if word.measure])
    return Change(Kind.TIME if is_time else Kind.AMOUNT, rest, is_plain=not rest.unmentioned)


def differing_measures(overlap: Overlap) -> Iterator[tuple[list[Word], list[Word]]]:
    gone = [w for w in overlap.gone if w.measure and not w.in_subject and not w.is_aside]
    for word in gone:
        now = [each for each in overlap.come if _are_comparable(word, each)]
        now = [each for each in now if not _count_other_things(overlap, word, each)]
        if now:
            yield [each for each in gone if _are_comparable(word, each) or each is word], now[:1]


def _count_other_things(overlap: Overlap, was: Word, now: Word) -> bool:
    """Three shards and two replicas."""
    counted = {was.after, now.after}
    unshared = {word.key for word in overlap.gone + overlap.come if word.text.endswith("s")}
    return len(counted) == 2 and counted <= unshared - v.HEADS


def _are_comparable(old: Word, new: Word) -> bool:
    if not (old.measure and new.measure):
        return False
    a, b = old.measure, new.measure
    if {a.dimension, b.dimension} == {"quarter", "month"}:
        month, quarter = sorted((a, b))
        return (month.amount + 2) // 3 != quarter.amount
    # "Rent is $900" leaves out the "a month" of "rent is $950 a month".
    return a.dimension.partition("/")[0] == b.dimension.partition("/")[0] and (
        a.dimension == b.dimension or old.text.split()[0] != new.text.split()[0]
    )


def _is_for_some_days(overlap: Overlap) -> bool:
    """Hours "on Fridays" leave those of other days alone."""
    names_a_day = any(w.measure and w.measure.dimension == "weekday" for w in overlap.old.content)
    return any(
        word.lead == "during" or (word.text.endswith("days") and not names_a_day)
        for word in overlap.come
        if word.sort is Sort.TIME
    )


def _may_recur(overlap: Overlap, was: list[Word]) -> bool:
    """Someone can swim on Mondays and on Fridays, and a shop has hours for each day."""
    old = overlap.old
    is_personal = is_about_someone(old)
    is_habit = any(word.text.endswith("days") for word in old.content)
    has_one = any(word.text in ("a", "an") for word in old.words if not word.in_subject)
    parts = {word.measure.dimension for word in overlap.gone if word.measure}
    has_hours = {"weekday", "clock"} <= parts and (is_habit or not old.is_copular)
    is_away = old.is_copular and any(
        w.sort is Sort.PLAIN and w.text in v.STATE for w in old.content
    )
    return (is_personal and (is_habit or has_one)) or has_hours or (is_away and is_habit)
