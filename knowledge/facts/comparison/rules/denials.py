"""One clause denies or ends what the other says."""

import re

from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.changes import Change, Kind, is_circumstance
from knowledge.facts.comparison.clauses import Clause
from knowledge.facts.comparison.overlap import Overlap
from knowledge.facts.comparison.words import Sort

_THOSE_THAT_DO_NOT = re.compile(r"s (?:that|which|who) (?:\w+ )?(?:not|no|never)\b")


def denial(overlap: Overlap) -> Change | None:
    old, new = overlap.old, overlap.new
    if old.is_past or _are_roles_swapped(old, new) or (new.is_past and new.is_negated):
        return None
    # To deny something outright is to deny it for every time and amount.
    is_outright = not old.is_negated and not any(w.lead for w in overlap.come if not w.is_aside)
    particulars = [w for w in overlap.gone if w.measure or w.text in v.PERIOD]
    rest = overlap.apart_from([w for w in particulars if is_outright and not w.in_subject], [])
    if rest.changed and any(word.measure for word in overlap.come):
        return None
    # "Does not drink cold coffee" denies less than "drinks coffee" says.
    narrower = [word for word in rest.extra if not word.in_subject and word is not new.verb]
    if new.is_negated and narrower and (not new.tells_of_change or rest.missing):
        return None
    # Nor does "is no longer compressed" deny "is encrypted".
    if new.is_negated and new.verb in rest.extra and rest.missing:
        return None
    missing = [word for word in rest.missing if not (word is old.verb and new.is_ended)]
    extra = [word for word in rest.extra if not (new.is_ended and is_circumstance(word, rest))]
    is_plain = not missing and not extra and len(rest.topic) > 1
    is_plain &= new.tells_of_change or not new.is_past
    is_plain &= not any(word.text in ("some", "all", "always", "only") for word in new.words)
    if not is_plain and rest.coverage < 0.5:
        return None
    return Change(Kind.DENIAL, rest, is_plain)


def speaks_of_the_others(overlap: Overlap) -> bool:
    """Of "jobs that are signed" and "jobs that are not signed", neither denies the other."""
    old, new = (bool(_THOSE_THAT_DO_NOT.search(c.sentence)) for c in (overlap.old, overlap.new))
    return old != new and not overlap.new.tells_of_change


def _are_roles_swapped(old: Clause, new: Clause) -> bool:
    def sides(clause: Clause) -> list[set[str]]:
        return [{w.key for w in clause.content if w.in_subject is side} for side in (True, False)]

    (old_subject, old_rest), (new_subject, new_rest) = sides(old), sides(new)
    is_crossed = old_subject & new_rest - new_subject and new_subject & old_rest - old_subject
    return old.is_copular == new.is_copular and bool(is_crossed)


def ends_something_else(overlap: Overlap) -> bool:
    """To have "stopped taking vouchers" says nothing of cheques, nor "lost her badge" of a job."""
    old, new = overlap.old, overlap.new
    if not (new.is_ended and new.verb):
        return False
    if new.verb.key in v.OWN_ENDINGS and all(word.key not in old.keys for word in new.subject):
        return True
    was, now = (
        [word for word in words if not (word.in_subject or word.is_aside or word is clause.verb)]
        for clause, words in ((old, overlap.gone), (new, overlap.come))
    )
    if all(any(word.sort is Sort.NAME for word in words) for words in (was, now)):
        return True
    objects = [word for word in new.content if not (word.in_subject or word.lead or word.is_aside)]
    if new.is_copular or objects[-1:] in ([], [new.verb]) or objects[-1].text.endswith("ing"):
        return False
    is_unheard_of = all(word.key not in old.keys for word in objects)
    return is_unheard_of or (objects[-1] in now and any(not word.lead for word in was))
