"""What two clauses have in common, and whether they speak of the same thing."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.clauses import Clause
from knowledge.facts.comparison.words import Sort, Word

_FILLERS = v.LIGHT_VERBS | v.CHANGES | v.UNINFORMATIVE
_CONFINING = frozenset({"at", "in", "near", "on", "to", "inside", "within"})


class Overlap:
    def __init__(self, old: Clause, new: Clause, context: frozenset[str]) -> None:
        self.old, self.new, self.context = old, new, context
        """`context` has the keys of the whole newer text, which may name its subject only once."""
        said_then = [word for word in old.content if not word.is_former]
        said_now = [word for word in new.content if not word.is_former]
        self.gone = _unmatched(said_then, said_now)
        self.come = _unmatched(said_now, said_then)

    def disowns(self, value: Collection[Word]) -> bool:
        """Whether the newer clause names this value as a thing of the past."""
        former = {word.key for word in self.new.content if word.is_former}
        return any(word.key in former for word in value)

    def apart_from(self, was: Collection[Word], now: Collection[Word]) -> "Remainder":
        topic = [w for w in self.old.content if w not in was and _matters(w, self.old)]
        topic = [word for word in topic if not word.is_aside and not word.is_former]
        if self.old.is_past and not self.old.is_copular:
            # Of "we raised the limit to 5", only the limit is still the topic.
            topic = [w for w in topic if not (w.in_subject and w.key in v.UNINFORMATIVE)]
        if self.new.is_copular:
            # A passive leaves out "we" and "the company".
            topic = [w for w in topic if w.key != v.key_of("company") or w.after]
        missing = [word for word in topic if word in self.gone]
        extra = [w for w in self.come if w not in now and _matters(w, self.new) and not w.is_aside]
        changed = {word.key for word in (*was, *now)}
        return Remainder(self, topic, missing, extra, changed)


@dataclass(frozen=True)
class Remainder:
    """How two clauses differ besides the value that seems to have changed."""

    overlap: Overlap
    topic: list[Word]
    missing: list[Word]
    extra: list[Word]
    changed: set[str]

    @property
    def unmentioned(self) -> list[Word]:
        former = {word.key for word in self.overlap.new.content if word.is_former}
        return [w for w in self.missing if w.key not in self.overlap.context - former]

    @property
    def coverage(self) -> float:
        return 1 - len(self.unmentioned) / len(self.topic) if self.topic else 0

    @property
    def is_anchored(self) -> bool:
        """Whether the newer text names the thing itself. A shared verb or "my" is not enough."""
        things = [word for word in self.topic if word is not self.overlap.old.verb]
        things = [word for word in things if word.text not in ("my", "company")] or things
        if any(word.in_subject and word not in self.unmentioned for word in things):
            things = [word for word in things if word.key not in v.ASPECTS] or things
        elif len(things) < 3 and any(word.in_subject for word in things) and self.extra:
            return False
        named = [word for word in things if word not in self.unmentioned]
        return bool(named) and (2 * len(named) >= len(things) or len(named) > 1)

    @property
    def is_another_matter(self) -> bool:
        """One difference is a change. Two are two facts."""
        return (
            any(map(self._singles_out, self.unmentioned))
            or any(map(self._narrows, self.extra))
            or any(itertools.starmap(self._are_rivals, itertools.product(self.missing, self.extra)))
        )

    @property
    def has_rival_kinds(self) -> bool:
        """The chess club and the drama club."""
        pairs = itertools.product(self.missing, self.extra)
        return any(old.after and old.after == new.after for old, new in pairs)

    def _singles_out(self, word: Word) -> bool:
        """Whether a word that only the older clause has is needed to know what it is about."""
        if word.sort is Sort.PLAIN:
            return word.key in v.SCOPES
        if word.sort is not Sort.NAME:
            return word.in_subject
        # A first name will do for a whole one.
        names = {w.key for w in self.topic if w.sort is Sort.NAME and w not in self.unmentioned}
        return not word.text.isalpha() or names.isdisjoint((word.before, word.after))

    def _narrows(self, word: Word) -> bool:
        """Whether a word that only the newer clause has confines it to a special case."""
        old, new = self.overlap.old, self.overlap.new
        if word.text == "new" and word is new.words[0]:
            return False
        subject = {each.key for each in old.subject} - self.changed
        is_label = word.sort is Sort.NAME and word.before in subject and word.in_subject
        is_event = new.is_past or new.tells_of_change
        if is_event and word.lead == "after":
            return False
        if word.after in subject or is_label:
            return word.sort is not Sort.PLAIN or not v.is_past_form(word.text)
        heads = {each.key for each in old.subject if not each.after} - self.changed
        if self._belongs_to(heads, word):
            return True
        if not self.changed.isdisjoint((word.before, word.after)):
            return False
        # "Moved on Monday after the review" dates the change, and confines nothing.
        is_moment = word.sort is Sort.TIME or word.text in v.PERIOD
        if is_moment and (new.is_past or word.lead in ("of", "since", "from")):
            return False
        if word.key in v.SCOPES:
            return True
        # What is said "near the school", or denied "on localhost", is so only there.
        is_confined = word.lead in _CONFINING and (word.in_subject or new.is_negated)
        if is_confined or (word.lead in v.CONDITION and not (is_event and word.lead == "during")):
            phrase = (w for w in new.content if w.phrase == word.phrase and _matters(w, new))
            return all(w in self.extra for w in phrase)
        return word.lead in ("in", "on", "at") and word.sort in (Sort.NAME, Sort.TIME)

    def _belongs_to(self, heads: set[str], word: Word) -> bool:
        """The user's husband is not the user, and the slides for a talk are not the talk."""
        old, new = self.overlap.old, self.overlap.new
        head = [each for each in new.content if each.phrase == word.phrase][-1]
        if head.key in old.keys or v.is_past_form(word.text) or word is new.verb:
            return False
        # A fee is about the plan, and a setup fee is not.
        if head.key in v.ASPECTS and (word.key in v.ASPECTS or word.before in heads):
            return False
        if word.before in heads:
            return word.in_subject or (new.tells_of_change and not word.lead)
        owners = [each for each in new.subject if each.key in heads]
        is_owned = bool(owners) and all(
            each.lead in ("for", "of", "about", "on") for each in owners
        )
        is_owned &= not any(each.lead for each in old.subject if each.key in heads)
        return is_owned and word.in_subject and not word.lead

    def _are_rivals(self, old: Word, new: Word) -> bool:
        """Whether each stands where the other did: a connect timeout and a read timeout."""
        if any(
            (old.key in one and new.key in other) or (new.key in one and old.key in other)
            for one, other in v.OPPOSITE_ATTRIBUTES
        ):
            return True
        if old is self.overlap.old.verb or new is self.overlap.new.verb:
            return False
        if (old.before and old.before == new.before) or (old.after and old.after == new.after):
            return True
        is_parallel = (old.lead, old.in_subject) == (new.lead, new.in_subject)
        return is_parallel and old.lead not in ("", "to") and old.sort is new.sort


def _matters(word: Word, clause: Clause) -> bool:
    if word.sort is not Sort.PLAIN:
        return True
    if word is clause.verb:
        return word.key not in _FILLERS and not clause.is_ended
    if word.text.endswith(("er", "or", "ion")) and word.key not in v.UNINFORMATIVE:
        return True
    is_modifier = bool(word.after) and word.key not in v.UNINFORMATIVE
    return word.key not in _FILLERS or is_modifier or (word.in_subject and not word.before)


def _is_shortening(a: Word, b: Word) -> bool:
    """A "pen test" is a "penetration test", but a "pen" alone could be anything."""
    short, long = sorted((a.text, b.text), key=len)
    is_beside_same = (a.after and a.after == b.after) or (a.before and a.before == b.before)
    if not (long.isalpha() and long.startswith(short)):
        return False
    return len(short) >= 7 or (bool(is_beside_same) and 3 <= len(short) <= len(long) - 5)


def _initials(words: Sequence[Word]) -> str:
    """An acronym is in no other: the "UK site" does not spell "US"."""
    return "".join(word.text[0] if len(word.text) > 2 else " " for word in words)


def _unmatched(these: Sequence[Word], those: Sequence[Word]) -> list[Word]:
    keys = {word.key for word in those}
    initials = _initials(those)
    acronyms = [word.text for word in those if word.sort is Sort.NAME and len(word.text) > 1]
    own_initials = _initials(these)
    spelt_out = {
        place
        for acronym in acronyms
        if (start := own_initials.find(acronym)) >= 0
        for place in range(start, start + len(acronym))
    }

    def is_matched(word: Word) -> bool:
        if word.measure:
            return any(w.measure and word.measure.agrees_with(w.measure) for w in those)
        is_acronym = word.sort is Sort.NAME and len(word.text) > 1 and word.text in initials
        return word.key in keys or is_acronym or any(_is_shortening(word, w) for w in those)

    return [w for place, w in enumerate(these) if place not in spelt_out and not is_matched(w)]
