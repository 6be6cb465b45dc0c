"""The same thing in another state."""

import itertools

from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.changes import Change, Kind, is_about_someone, leaves_no_doubt
from knowledge.facts.comparison.clauses import Clause
from knowledge.facts.comparison.overlap import Overlap
from knowledge.facts.comparison.rules.amounts import differing_measures
from knowledge.facts.comparison.rules.values import is_another_relation
from knowledge.facts.comparison.words import Sort

_PLACES = frozenset({"in", "on", "at", "under", "for"})


def new_state(overlap: Overlap) -> Change | None:
    old, new = overlap.old, overlap.new
    for was, now in itertools.product(old.content, new.content):
        is_said = not (was.in_subject or was.is_aside or now.is_former)
        is_said &= not (now.in_subject and now.after) and all(
            w.text != was.text for w in new.content
        )
        if is_said and v.are_opposed(was.text, now.text):
            # Why or since when it was so goes with the state.
            details = [w for w in overlap.gone if w.sort is Sort.PLAIN and not w.in_subject]
            is_reasoned = was.text in ("blocked", "waiting", "awaiting", "suspended", "pending")
            rest = overlap.apart_from([was, *details] if is_reasoned else [was], [now])
            return Change(Kind.STATE, rest, leaves_no_doubt(rest))
    return None


def outcome(overlap: Overlap) -> Change | None:
    """Something else is said of the same thing. Only a model can tell whether the two conflict."""
    old, new = overlap.old, overlap.new
    said = [word for word in old.content if not word.in_subject and not word.is_aside]
    gone = [word for word in said if word in overlap.gone]
    if old.is_past or new.is_negated or not gone or v.ADDING.search(new.sentence):
        return None
    # One common word is too little to know a thing by, unless both start with it.
    subjects = [{word.key for word in clause.subject} for clause in (old, new)]
    if len(old.keys & overlap.context) < 2 and subjects[0].isdisjoint(subjects[1]):
        return None
    is_counted = any(word.sort is Sort.AMOUNT for word in gone) and not new.is_ended
    if (
        is_counted
        or _keeps_its_measure(overlap)
        or any(differing_measures(overlap))
        or _is_one_more(overlap)
    ):
        return None
    if is_another_relation(overlap, is_holder=False):
        return None
    is_passing = any(word.text in v.STATE for word in said) or (
        old.is_copular and any(w.lead in _PLACES or w.text.endswith("ing") for w in said[:2])
    )
    is_news = new.tells_of_change or new.is_past or any(w.text in v.STATE for w in new.content)
    shared = [word for word in said if word.key in overlap.context]
    if is_passing + is_news + bool(shared) < 1 + (new.is_past and not new.tells_of_change):
        return None
    # People do many things at once, which models are apt to take for a contradiction.
    is_one_role = any(word.text in ("a", "an") for word in old.words)
    if is_about_someone(old) and not shared and (is_one_role or not new.tells_of_change):
        return None
    if overlap.apart_from([w for w in gone if not w.after], []).has_rival_kinds:
        return None
    now = [w for w in overlap.come if not w.in_subject and w.key not in v.SCOPES]
    now = [word for word in now if word.lead not in v.CONDITION]
    rest = overlap.apart_from([word for word in gone if word.key not in v.SCOPES], now)
    return Change(Kind.STATE, rest, is_plain=False) if rest.coverage >= 0.6 else None


def _keeps_its_measure(overlap: Overlap) -> bool:
    said = [word for word in overlap.old.content if word.measure and not word.in_subject]
    return bool(said) and not overlap.new.is_ended and not any(w in overlap.gone for w in said)


def _is_one_more(overlap: Overlap) -> bool:
    """The same verb with another object or subject, as in "speaks Dutch" and "speaks Polish"."""
    old, new = overlap.old, overlap.new
    if not (old.verb and new.verb):
        return False
    if old.verb.text in v.COPULA and new.verb.text in v.COPULA:
        first = next(word for word in old.content if not word.in_subject)
        is_setting = old.verb.text in (":", "=")
        is_list = is_setting and not v.ONE_OF_MANY.isdisjoint(w.key for w in old.subject[-1:])
        return first not in overlap.gone or is_list
    return old.verb.is_content and old.verb.key in new.keys and not _replaces(new)


def _replaces(clause: Clause) -> bool:
    """A bare "now" may as well add to what was so."""
    return clause.tells_of_change and v.CHANGING.findall(clause.text) != ["now"]
