"""Whether some words bear a claim out. These rules read English, and need no model."""

import re
from typing import NamedTuple

from core.sentences import sentence_ends
from memory.indexing.terms import fold, text_terms
from memory.models import Certainty, Evidence, Voice

FIRST_HAND = (Voice.USER, Voice.TOOL, Voice.AGENT)

_CONTEXT = 500


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})(?!\w)", re.IGNORECASE)


# The first that matches wins.
_UNSURE = {
    Certainty.ASKED: re.compile(
        r"(?i)\?|^(?:please|make sure|ensure|set|change|use|remember to|do not|don't|let's)\b(?!:)"
    ),
    Certainty.HEARSAY: _any(
        r"apparently|reportedly|allegedly|supposedly|rumou?r\w*|according to|i(?:'ve)? heard"
        r"|(?:was|were|am|been) told|told (?:me|us)|says?|said|claims?|claimed"
    ),
    Certainty.HEDGED: _any(
        r"maybe|perhaps|possibly|probably|likely|might|(?-i:may)|could|would|seems?|appears?"
        r"|(?:i|we) (?:think|guess|believe|suspect|assume|suppose)|not sure|unsure|iirc|afaik"
        r"|if|unless|whether|suppose|imagine"
    ),
    Certainty.PLANNED: _any(
        r"(?-i:will)|\w+'ll|shall|should|going to|(?:plan|intend|want|hope|aim)\w* to|considering"
        r"|propos\w+|next (?:week|month|quarter|year)|tomorrow"
    ),
}
_NEGATION = _any(r"not|never|no|none|neither|nor|cannot|\w+n't|without|stopped|used to")
_QUOTED = re.compile(r"\"[^\"\n]*\"|“[^”\n]*”")
_CLAUSE_END = re.compile(r"[,;]|\bbut\b|\band\b")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_FIRST_PERSON = _any(r"i|my|me|mine|we|our")
_LINKING_WORDS = set(text_terms("has have is value"))


class Stance(NamedTuple):
    subject: str
    predicate: str
    value: str
    negated: bool


def sentence_around(text: str, start: int, end: int) -> str:
    """A quote cut short of its "maybe" or its "not" must not lose them."""
    first = max(start - _CONTEXT, 0)
    begins = max(sentence_ends(text, first, start), default=first)
    closes = next(sentence_ends(text, end - 1, end + _CONTEXT), end + _CONTEXT)
    return text[begins:closes].strip()


def certainty_of(evidence: Evidence) -> Certainty:
    sentence = evidence.sentence.replace("’", "'")
    if any(len(quoted.split()) > 2 for quoted in _QUOTED.findall(sentence)):
        return Certainty.HEARSAY
    worded = next((kind for kind, cue in _UNSURE.items() if cue.search(sentence)), None)
    return worded or Certainty(evidence.stated_certainty)


def objections(stance: Stance, evidence: Evidence) -> list[str]:
    """Why this evidence is not enough for the claim. None of them quotes it."""
    said, value = set(text_terms(evidence.quote)), set(text_terms(stance.value))
    cues = set(text_terms(stance.predicate.replace("_", " "))) - _LINKING_WORDS
    certainty = certainty_of(evidence)
    checks = {
        "The quote does not name the subject.": _names_subject(stance.subject, evidence, said),
        "The quote has no word of the predicate.": not cues or not cues.isdisjoint(said),
        "The quote does not hold the value.": _holds(stance.value, evidence.quote, value, said),
        "Quote and claim disagree on negation.": _is_negated(evidence, value) == stance.negated,
        f"It is not stated as a fact, but {certainty.label.lower()}.": certainty
        is Certainty.CERTAIN,
        f"It comes from the {evidence.role}, not at first hand.": evidence.role in FIRST_HAND,
        "It repeats what its author had just recalled.": not evidence.is_echo,
    }
    return [objection for objection, is_met in checks.items() if not is_met]


def _holds(words: str, quote: str, terms: set[str], said: set[str]) -> bool:
    if terms:
        return terms <= said and set(_NUMBER.findall(words)) <= set(_NUMBER.findall(quote))
    return re.search(rf"(?<!\w){re.escape(fold(words))}(?!\w)", fold(quote)) is not None


def _names_subject(subject: str, evidence: Evidence, said: set[str]) -> bool:
    is_speaker = fold(subject).removeprefix("the ") in (fold(evidence.said_by), evidence.role)
    if is_speaker and _FIRST_PERSON.search(evidence.quote):
        return True
    return _holds(subject, evidence.quote, set(text_terms(subject)), said)


def _is_negated(evidence: Evidence, value: set[str]) -> bool:
    """In the clause that holds the value: "it is 45 s, not 30 s" denies only the 30."""
    sentence = evidence.sentence.replace("’", "'")
    clauses = (part for part in _CLAUSE_END.split(sentence) if value <= set(text_terms(part)))
    return _NEGATION.search(next(clauses, sentence) if value else sentence) is not None
