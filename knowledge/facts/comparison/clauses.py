"""A text as clauses: what each is about, what it says of that, and how it is meant."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from core.sentences import sentences
from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.words import Sort, Word, spelt_out, words_of

_LONGEST_TEXT = 8000
_LONGEST_SENTENCE = 400
_BULLET = re.compile(r"^(?:[-*>#]+|\d+[.)]) +")
_SPEAKER = re.compile(r"(?:[\[(][^\])]{1,60}[\])] *)?(?:[A-Z]\w+(?: [A-Z]\w+)?|user|assistant): ")
_SPOKEN = re.compile(r"(?i)[!?]|\b(?:i|my|me|you|your|we|that|it|thanks|yeah|wow)\b")
_ASIDE = frozenset({",", "(", "—", "–", "-", "because", "which", "who", "so", "since", "but"})
_PARTICLES = frozenset({"up", "down", "on", "off"})
_SAME_PAST = frozenset({"set", "run", "cut", "quit", "put", "rebuilt"})
_BEFORE_NOUNS = v.ARTICLE | v.POSSESSIVE | v.PREPOSITION
_PRONOUN_KEYS = {"i": "user", "my": "user", "me": "user"}


@dataclass(frozen=True, eq=False)
class Clause:
    sentence: str
    words: tuple[Word, ...]
    verb: Word | None
    """The one that carries the meaning: "owned" in "is owned by", and "is" in "is red"."""
    is_copular: bool
    """Joined by "is" or a colon, as a passive is too."""
    is_past: bool
    is_asserted: bool
    """Not asked, hoped, supposed or reported, nor said of a time that is over."""
    is_negated: bool
    is_ended: bool
    """It tells of something stopping, which denies that thing without a "not"."""
    tells_of_change: bool
    content: tuple[Word, ...]
    keys: frozenset[str]

    @property
    def subject(self) -> list[Word]:
        return [word for word in self.content if word.in_subject]

    @property
    def text(self) -> str:
        """The clause as a sentence of its own, with the subject that it has borrowed."""
        borrowed = [word.text for word in self.words if word.start < 0]
        first = self.words[len(borrowed) :][:1] or self.words
        return " ".join([*borrowed, self.sentence[first[0].start : self.words[-1].end]])

    @property
    def is_standing_fact(self) -> bool:
        """Whether it can go stale. What happened stays true, though a change leaves a state."""
        if not (self.is_asserted and self.verb):
            return False
        if not self.is_past:
            return bool(self.subject) or self.words[0].text == "there"
        is_dated = any(word.sort is Sort.TIME and word.lead != "to" for word in self.content)
        has_result = any(word.lead == "to" for word in self.content)
        return self.verb.key in v.CHANGES and has_result and not is_dated


@dataclass(frozen=True, eq=False)
class Reading:
    clauses: tuple[Clause, ...]
    keys: frozenset[str]
    is_whole: bool
    """False if some of the text was too long to read."""

    @property
    def is_short(self) -> bool:
        """Whether it is all on one topic. In a long text, a word elsewhere is a coincidence."""
        return len(self.clauses) <= 3


def is_chat_turn(text: str) -> bool:
    speaker = _SPEAKER.match(text)
    return bool(speaker and not v.PREFACE.match(text) and _SPOKEN.search(text, speaker.end()))


@functools.lru_cache(maxsize=512)
def read(text: str) -> Reading:
    clauses: list[Clause] = []
    sentences = sentences_of(text[:_LONGEST_TEXT])
    readable = [sentence for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE]
    for sentence in readable:
        preface = v.PREFACE.match(sentence)
        sentence = sentence[preface.end() :] if preface else sentence
        for words in _coordinated(words_of(sentence)):
            previous = clauses[-1] if clauses else None
            clauses.append(_clause(sentence, words, previous, is_correction=bool(preface)))
    keys = frozenset(key for clause in clauses for key in clause.keys)
    return Reading(tuple(clauses), keys, len(text) <= _LONGEST_TEXT and readable == sentences)


def sentences_of(text: str) -> list[str]:
    parts = (" ".join(part.split()) for part in sentences(spelt_out(text).replace("; ", "\n")))
    return [_BULLET.sub("", part) for part in parts if part]


def find_verb(words: list[Word]) -> int | None:
    """Where the predicate starts."""
    candidates: list[int] = []
    for place, word in enumerate(words):
        is_sure = word.text in v.NEVER_NOUN and any(w.text.endswith("s") for w in words[:place])
        is_sure = is_sure and words[place - 1].text not in _BEFORE_NOUNS and word.text != "cost"
        if is_sure or (word.text in v.AUXILIARY and not word.is_content):
            return (
                candidates[0] if candidates and _is_parted(words[candidates[0] : place]) else place
            )
        if word.text in ("because", "which", "who", "so") and candidates:
            break
        if _may_be_verb(words, place):
            candidates.append(place)
    known = [place for place in candidates if words[place].key in v.VERBS]
    # Of "the build runs nightly" and "the logs rotate daily", the later word is the verb.
    final = [
        place
        for place in known
        if place + 1 not in known
        or (words[place + 1].text.endswith("ed") and _modifies(words, place + 1))
    ]
    return next(iter(final or candidates), None)


def _modifies(words: list[Word], place: int) -> bool:
    return any(word.sort is Sort.PLAIN for word in words[place + 1 : place + 2])


def _is_parted(words: list[Word]) -> bool:
    """Whether a verb's own object comes before the next auxiliary, which is then another's."""
    if words[0].key not in v.VERBS or len(words) < 2:
        return False
    is_joined = any(w.text in _ASIDE or w.text in ("and", "if", "when", "that") for w in words)
    return is_joined or words[1].text in v.ARTICLE


def _may_be_verb(words: list[Word], place: int) -> bool:
    word = words[place]
    if word.sort is not Sort.PLAIN:
        return False
    is_past = v.is_past_form(word.text)
    following = words[place + 1] if place + 1 < len(words) else None
    if place == 0:
        return is_past and (word.key in v.VERBS or bool(following and not following.is_content))
    previous = words[place - 1]
    if previous.text in _BEFORE_NOUNS or word.text.endswith("ing"):
        return False
    if following and following.text == "of":
        return False
    if previous.text in ("i", "we", "they"):
        return True
    is_inflected = is_past or (word.text.endswith("s") and not word.text.endswith("ss"))
    if word.key in v.VERBS:
        is_plural = previous.text.endswith("s") or previous.text in ("now", "longer", "never")
        return is_inflected or is_plural or word.text in ("cut", "quit", "set")
    has_plural_subject = words[0].text.endswith("s") and (place == 1 or previous.sort is Sort.NAME)
    is_followed = following is not None and following.sort is not Sort.PLAIN
    return (is_inflected or has_plural_subject) and is_followed


def _coordinated(words: list[Word]) -> Iterator[list[Word]]:
    """Parts a sentence where a conjunction or a comma has a verb on either side."""
    joints = [place for place, word in enumerate(words) if word.text in ("and", "but", "so", ",")]
    start = 0
    for joint, end in itertools.pairwise([*joints, len(words)]):
        right = words[joint + 1 : end]
        if not right or right[0].text in _ASIDE or right[0].text in v.PREPOSITION:
            continue
        if right[0].text.endswith("ing"):
            continue
        is_bare_verb = right[0].key in v.VERBS and right[0].text.endswith(("s", "ed"))
        has_verb = find_verb(right) is not None or (is_bare_verb and len(right) > 1)
        if has_verb and find_verb(words[start:joint]) is not None:
            yield words[start : joint - (words[joint - 1].text == ",")]
            start = joint + 1
    if words[start:]:
        yield words[start:]


def _clause(
    sentence: str, words: list[Word], previous: Clause | None, *, is_correction: bool
) -> Clause:
    text = sentence[words[0].start : words[-1].end]
    words = _with_subject(words, previous)
    start = find_verb(words)
    verb = _main_verb(words, start) if start is not None else None
    _recognise(words, start, verb)
    _place(words, start or 0, verb)
    main = [word for word in words if not word.is_aside]
    auxiliaries = {word.text for word in words[start : words.index(verb) + 1]} if verb else set()
    first = words[start].text if start is not None else ""
    is_copular = bool(auxiliaries & v.COPULA)
    is_past = first in ("was", "were", "had", "did", "cut", "quit") or v.is_past_form(first)
    has_happened = is_past or bool(verb and v.is_past_form(verb.text))
    acts = verb.key if verb and has_happened else ""
    has_result = any(word.lead == "to" and word.measure for word in main)
    is_ended = (acts in v.ENDINGS and not has_result) or bool(v.LEAVING.search(text))
    is_changed = acts in v.CHANGES or (acts in v.ENDINGS and has_result) or "->" in text
    _mark_former(words, verb, is_changed=is_changed or " over " in text)
    content = tuple(word for word in words if word.is_content)
    return Clause(
        sentence=sentence,
        words=tuple(words),
        verb=verb,
        is_copular=is_copular,
        is_past=is_past,
        is_asserted=_is_asserted(sentence, main, is_past=is_past),
        is_negated=sum(map(_negates, main)) % 2 == 1,
        is_ended=is_ended,
        tells_of_change=is_correction or is_changed or is_ended or bool(v.CHANGING.search(text)),
        content=content,
        keys=frozenset(word.key for word in content),
    )


def _negates(word: Word) -> bool:
    """Not the "no" of "passed with no errors", nor that of "by Ada and no one else"."""
    return word.text in v.NEGATION and not word.is_content and (not word.lead or word.in_subject)


def _with_subject(words: list[Word], previous: Clause | None) -> list[Word]:
    """A clause that starts with "it", or goes on with a verb, borrows the last subject."""
    if previous is None:
        return words
    first = words[0]
    is_verb = first.text in v.AUXILIARY or first.key in v.VERBS or v.is_past_form(first.text)
    goes_on = first.start > 0 and is_verb
    if first.text not in v.BACK_REFERENCE and not goes_on:
        return words
    subject = [replace(word, start=-1, end=-1) for word in previous.subject]
    is_writer = [word.text for word in subject] in (["i"], ["we"]) and not goes_on
    return subject + words[not goes_on :] if subject and not is_writer else words


def _main_verb(words: list[Word], start: int) -> Word:
    verb = words[start]
    if verb.is_content or verb.text in (":", "="):
        return verb
    for word in words[start + 1 :]:
        if word.text in v.COPULA | {"have"}:
            verb = word
        elif word.sort is Sort.PLAIN:
            takes_infinitive = verb.text in v.MODAL | {"do", "does", "did"}
            is_verb = takes_infinitive or v.is_past_form(word.text) or word.text in _SAME_PAST
            return word if is_verb else verb
        elif word.is_content or word.text in v.ARTICLE | v.PREPOSITION | v.POSSESSIVE:
            break
    return verb


def _recognise(words: list[Word], start: int | None, verb: Word | None) -> None:
    """Settles the sorts that depend on a word's neighbours."""
    first = words[0]
    if first.sort is Sort.PLAIN and first is not verb and len(words) > 1 and first.end > 0:
        is_alone = (
            (start == 1 and not first.text.endswith("s"))
            or words[1].text in ("'s", "&", "now")
            or words[1].sort is Sort.NAME
        )
        if (
            is_alone
            and not first.text.endswith("ing")
            and words[1].text not in ("are", "were", ":")
        ):
            first.sort = Sort.NAME
    for previous, word, following in zip([first, *words], words, [*words[1:], None], strict=False):
        is_last = following is None or following.text in (".", ",", "now", "again", "in", "for")
        if word.text in _PRONOUN_KEYS and not word.is_content:
            word.sort, word.key = Sort.PLAIN, _PRONOUN_KEYS[word.text]
        elif word.text in ("we", "our") and word is first and start == 1:
            word.sort, word.key = Sort.PLAIN, v.key_of("company")
        elif word.text == "only" and previous.text in v.POSSESSIVE | {"the"}:
            word.sort, word.key = Sort.PLAIN, v.key_of("only")
        elif (word.text == "no" and is_last and previous.text in (":", "=")) or (
            word.text in _PARTICLES and is_last and _is_linking(words, word)
        ):
            word.sort = Sort.PLAIN
        elif word.text in ("least", "most") and previous.text == "at":
            word.key = v.key_of("minimum" if word.text == "least" else "maximum")
        elif word.text == "one" and (previous.text in ("no", "each", "the") or is_last):
            word.sort, word.measure = Sort.FUNCTION, None
        elif word.measure and word.text.replace(".", "").isdigit() and previous is not word:
            is_label = previous.sort in (Sort.PLAIN, Sort.NAME) and previous is not verb
            if is_label and not previous.text.endswith(("ing", "ed", "least", "most")):
                word.sort, word.key, word.measure = Sort.NAME, word.text, None
            elif word.sort is Sort.TIME and previous.sort is not Sort.TIME:
                _unless_year(word, previous, following)


def _unless_year(word: Word, previous: Word, following: Word | None) -> None:
    counts = following is not None and following.is_content and following.text.endswith("s")
    if word.measure and (counts or previous.text in v.COPULA):
        word.sort, word.measure = Sort.AMOUNT, word.measure._replace(dimension="count")


def _is_linking(words: list[Word], particle: Word) -> bool:
    earlier = reversed(words[: words.index(particle)])
    word = next((w for w in earlier if w.text not in ("now", "back", "still", "not")), particle)
    return word.text in v.COPULA or word.text in ("turned", "switched", "went")


def _place(words: list[Word], start: int, verb: Word | None) -> None:
    lead, phrase, is_aside, has_value = "", 0, False, False
    previous: Word | None = None
    for place, word in enumerate(words):
        following = words[place + 1] if place + 1 < len(words) else word
        is_purpose = word.text == "to" and following.sort is Sort.PLAIN and has_value
        is_reason = word.text in ("after", "following", "as") and following.text in v.ARTICLE
        if place > start and (word.text in _ASIDE or (is_reason and has_value)):
            is_aside = is_aside or following.sort is not Sort.TIME
        is_aside |= bool(is_purpose and previous and previous.sort is not Sort.PLAIN)
        if word.is_content and word is not verb:
            if previous:
                word.before, previous.after = previous.key, word.key
            previous, has_value = word, place > start
        elif word.text not in ("'s", "&"):
            previous, phrase = None, phrase + 1
            if word.text in v.PREPOSITION or word.text == "->":
                lead = "to" if word.text == "->" else word.text
            elif word is verb or place == start or word.text in _ASIDE:
                lead = ""
        word.lead, word.phrase = lead, phrase
        word.in_subject, word.is_aside = place < start, is_aside


def _mark_former(words: list[Word], verb: Word | None, *, is_changed: bool) -> None:
    is_former = False
    texts = ["", *(word.text for word in words), ""]
    for previous, word, following in zip(texts, words, texts[2:], strict=False):
        starts = (
            (previous, word.text) in (("instead", "of"), ("rather", "than"), (",", "not"))
            or (word.text == "from" and is_changed and following not in ("now", "today", "here"))
            or (word.text == "from" and previous in ("up", "down"))
            or (word.text == "over" and verb is not None and verb.text.startswith("prefer"))
            or (word.text in ("was", "previously", "formerly", "replacing") and word.is_aside)
            or (word.text in ("replaced", "replaces", "succeeded", "succeeds") and word is verb)
        )
        if starts:
            is_former = following != "by"
        elif word.text in v.PREPOSITION or word.text in (",", ")"):
            is_former = False
        has_left = word.is_aside and following in ("left", "quit", "resigned", "retired")
        word.is_former = (is_former and not starts) or following == "->" or has_left
        if word is verb and _leaves_subject_behind(words, word, following):
            for earlier in words:
                earlier.is_former |= earlier.in_subject and earlier.sort is Sort.NAME


def _leaves_subject_behind(words: list[Word], verb: Word, following: str) -> bool:
    if verb.text == "replaced":
        return following in ("by", "with")
    is_active = v.COPULA.isdisjoint(word.text for word in words)
    has_heir = any(word.lead == "to" and word.sort is Sort.NAME for word in words)
    return verb.key in v.HANDOVERS and v.is_past_form(verb.text) and is_active and has_heir


def _is_asserted(sentence: str, main: list[Word], *, is_past: bool) -> bool:
    if sentence.endswith("?") or v.UNSURE.search(sentence):
        return False
    if v.EARLIER.search(sentence[: main[-1].end]):
        return False
    is_dated = any(
        word.lead == "until" or (word.lead == "in" and word.measure and word.measure[0] == "year")
        for word in main
    )
    # "You can" and "you need" state a rule. Any other "you" is talk.
    is_talk = any(
        word.text == "you" and following.text not in ("can", "must", "need", "now", "no")
        for word, following in zip(main, [*main[1:], main[-1]], strict=True)
    )
    return not (is_past and is_dated) and not is_talk and not v.UNCHANGED.search(sentence)
