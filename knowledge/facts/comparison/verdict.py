"""From the changes that the rules see, and a model's opinion of them, to a finding."""

import re
from collections.abc import Iterator
from dataclasses import replace

from inference import configured
from inference.entailment import Entailment
from inference.errors import ModelUnavailable, warn_of
from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.changes import Change, Kind
from knowledge.facts.comparison.clauses import Clause, Reading, is_chat_turn, read
from knowledge.facts.comparison.findings import Finding, Verdict
from knowledge.facts.comparison.model_questions import belief_in, belief_needed
from knowledge.facts.comparison.overlap import Overlap
from knowledge.facts.comparison.rules import changes_in
from knowledge.facts.comparison.rules.rewordings import rewording
from knowledge.facts.comparison.sameness import is_worded_alike, says_the_same
from knowledge.facts.comparison.words import Sort

_MOST_PAIRS = 12
_MOST_QUESTIONS = 3
_PLAIN_BELIEF = 0.95

_SAME = Finding(Verdict.SAME, 0.99, "Both statements say the same.")
_COMPATIBLE = Finding(Verdict.COMPATIBLE, 0.9, "Nothing shows that they cannot both be true.")
_PARTLY = "The newer statement changes only part of what the older one says."
_PASSING = "The newer statement disagrees, but may hold only for a while."
_DOUBTFUL = "The statements seem to disagree, but may be about different things."
_PERSONAL = re.compile(
    r"(?i)\b(?:(?-i:I)|^i|my|mine|myself|me|(?:the|this) user|^user)\b(?![-/.]\w)"
)


def compare(older: str, newer: str, *, thorough: bool = True) -> Finding:
    return compare_with(older, newer, model=configured.entailment(), thorough=thorough)


def compare_with(
    older: str, newer: str, *, model: Entailment | None, thorough: bool = True
) -> Finding:
    """Without a model, or when it fails, the rules answer alone.

    Unless `thorough`, the model is asked only about what the rules suspect.
    """
    if says_the_same(older, newer):
        return _SAME
    if is_worded_alike(older, newer) or is_chat_turn(older) or is_chat_turn(newer):
        return _COMPATIBLE
    old, new = read(older), read(newer)
    changes = _suspected(old, new, thorough=thorough)
    opinions = _opinions(changes[:_MOST_QUESTIONS], old, new, model)
    beliefs = {change: _by_rules(change) for change in changes} | opinions
    used_model = bool(opinions)
    sure = [change for change in changes if beliefs[change] >= belief_needed(change)]
    if not sure:
        doubts = [beliefs[c] for c in changes if beliefs[c] > (0.5 if _is_worth_a_look(c) else 0.9)]
        if doubts:
            return Finding(Verdict.UNCLEAR, max(doubts), _DOUBTFUL, used_model)
        return replace(_COMPATIBLE, used_model=used_model)
    change = sure[0]
    belief = max(beliefs[change], _by_rules(change))
    if _keeps_a_fact(old, new, sure):
        return Finding(Verdict.UNCLEAR, belief, _PARTLY, used_model)
    if v.PASSING.search(change.rest.overlap.new.sentence) and not v.PASSING.search(older):
        return Finding(Verdict.UNCLEAR, belief, _PASSING, used_model)
    return Finding(Verdict.REPLACES, belief, change.kind.value, used_model)


def is_personal(text: str) -> bool:
    """Whether it speaks of its writer or of "the user", who is someone else for each writer."""
    return bool(_PERSONAL.search(text))


def _suspected(old: Reading, new: Reading, *, thorough: bool) -> list[Change]:
    """The likeliest change to each of the older clauses, and the likeliest of those first."""
    changes = [change for each in _overlaps(old, new, least=0.2) for change in changes_in(each)]
    changes.sort(key=lambda change: (not change.is_plain, -change.rest.coverage))
    if not (old.is_short and new.is_short):
        # Among many sentences, some pair always looks a little like a change.
        changes = [change for change in changes if change.is_plain or _is_close(change)]
    elif thorough:
        changes += filter(None, map(rewording, _overlaps(old, new, least=0)))
    likeliest: dict[Clause, Change] = {}
    for change in changes:
        likeliest.setdefault(change.rest.overlap.old, change)
    return list(likeliest.values())


def _is_close(change: Change) -> bool:
    return change.kind is not Kind.STATE and len(change.rest.topic) > 1 and not change.rest.missing


def _by_rules(change: Change) -> float:
    return _PLAIN_BELIEF if change.is_plain else 0.6 * _is_worth_a_look(change)


def _overlaps(old: Reading, new: Reading, *, least: float) -> Iterator[Overlap]:
    """Facts, and the claims that have at least this share of their words."""
    if old.keys.isdisjoint(new.keys):
        return
    claims = [c for c in new.clauses if c.is_asserted and not v.NOT_YET.search(c.sentence)]
    pairs = [
        (shared, fact, claim)
        for fact in old.clauses
        if fact.is_standing_fact and not _is_restated(fact, new)
        for claim in claims
        if (shared := len(fact.keys & claim.keys) / len(fact.keys or "?")) and shared >= least
    ]
    for _, fact, claim in sorted(pairs, key=lambda pair: -pair[0])[:_MOST_PAIRS]:
        yield Overlap(fact, claim, new.keys if new.is_short else claim.keys)


def _is_restated(fact: Clause, new: Reading) -> bool:
    return any(
        fact.keys <= claim.keys
        and (fact.is_negated, fact.is_ended) == (claim.is_negated, claim.is_ended)
        and {w.text for w in fact.content if w.text in v.STATE} <= {w.text for w in claim.content}
        and not any(word.is_former and word.key in fact.keys for word in claim.content)
        for claim in new.clauses
    )


def _opinions(
    changes: list[Change], old: Reading, new: Reading, model: Entailment | None
) -> dict[Change, float]:
    try:
        asked = {change: belief_in(change, old, new, model) for change in changes} if model else {}
    except ModelUnavailable as error:
        warn_of(error)
        return {}
    return {change: belief for change, belief in asked.items() if belief is not None}


def _is_worth_a_look(change: Change) -> bool:
    return change.kind not in (Kind.STATE, Kind.REWORDED) and not change.rest.unmentioned


def _keeps_a_fact(old: Reading, new: Reading, changes: list[Change]) -> bool:
    """Whether retiring the older text would lose something that still holds."""
    overturned = {change.rest.overlap.old: change for change in changes}
    for clause in old.clauses:
        if change := overturned.get(clause):
            joined = False
            for word in clause.words:
                joined |= word.text in ("and", "plus") or (
                    word.is_aside and word.sort is Sort.AMOUNT
                )
                is_lost = word in change.rest.overlap.gone and word.key not in change.rest.changed
                if joined and is_lost and not word.is_former:
                    return True
        elif _says_something(clause) and not clause.keys <= new.keys:
            return True
    return not old.is_whole


def _says_something(clause: Clause) -> bool:
    """Not an instruction or a remark that goes with the fact beside it."""
    first, second, *_ = *clause.words, clause.words[0]
    if first.is_content and second.text in v.ARTICLE | {"your", "them", "it", "us"}:
        return False
    has_particulars = any(word.sort is not Sort.PLAIN for word in clause.content)
    return has_particulars or bool(clause.verb and clause.subject)
