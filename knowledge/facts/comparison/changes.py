"""A way in which one clause may overturn another. `rules/` finds them."""

from dataclasses import dataclass
from enum import StrEnum

from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.clauses import Clause
from knowledge.facts.comparison.overlap import Remainder
from knowledge.facts.comparison.words import Sort, Word


class Kind(StrEnum):
    AMOUNT = "The newer statement gives another amount for the same thing."
    TIME = "The newer statement gives another date or time for the same thing."
    HOLDER = "The newer statement names someone else in the same role."
    VALUE = "The newer statement gives another value for the same thing."
    DENIAL = "One statement denies what the other says."
    STATE = "The newer statement puts the same thing in another state."
    REWORDED = "The newer statement, though worded differently, leaves no room for the older."
    """No rule sees it, so only a model can."""


@dataclass(frozen=True, eq=False)
class Change:
    kind: Kind
    rest: Remainder
    is_plain: bool
    """The wording leaves no doubt, so it stands without a model."""


def leaves_no_doubt(rest: Remainder) -> bool:
    new = rest.overlap.new
    missing = rest.unmentioned
    if new.tells_of_change and new.verb and new.verb.key in v.CHANGES | v.LIGHT_VERBS:
        missing = [word for word in missing if word is not rest.overlap.old.verb]
    return not missing and all(is_circumstance(word, rest) for word in rest.extra)


def is_circumstance(word: Word, rest: Remainder) -> bool:
    """Who made a change, or when."""
    old, new = rest.overlap.old, rest.overlap.new
    if not new.tells_of_change:
        return False
    if word.in_subject:
        return not new.is_copular and old.keys.isdisjoint(each.key for each in new.subject)
    is_moment = word.sort is Sort.TIME or word.text in v.PERIOD | {"yesterday", "week", "month"}
    return is_moment and new.is_past


def is_about_someone(clause: Clause) -> bool:
    return all(
        (w.sort is Sort.NAME and w.text.isalpha()) or w.key == "user" for w in clause.subject
    )
