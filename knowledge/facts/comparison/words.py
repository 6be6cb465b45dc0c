"""A sentence as words, each with its kind and what it shares with its other spellings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from core.sentences import sentences
from core.text_caches import cached_briefly
from knowledge.facts.comparison import measures
from knowledge.facts.comparison.measures import Measure
from knowledge.facts.comparison.vocabulary import FUNCTION, key_of


class Sort(Enum):
    FUNCTION = auto()
    """Grammar and punctuation."""
    PLAIN = auto()
    NAME = auto()
    """A proper name, or an identifier such as `web-01` or the 12 of "shard 12"."""
    AMOUNT = auto()
    TIME = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    text: str
    """In lower case."""
    key: str
    sort: Sort
    start: int
    end: int
    measure: Measure | None = None

    @property
    def is_content(self) -> bool:
        return self.sort is not Sort.FUNCTION


_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in {
        r"’": "'",
        r"\b(?:can't|cannot)": "can not",
        r"\bwon't": "will not",
        r"n't\b": " not",
        r"'m\b": " am",
        r"'re\b": " are",
        r"'ve\b": " have",
        r"'ll\b": " will",
        r"'d\b": " would",
        r"\b(it|he|she|that|there|what|who|here)'s": r"\1 is",
        r"\blet's": "let us",
        r"(?<=s)'(?= )": "'s",
        r"\b(Mr|Mrs|Ms|Dr|Prof|St)\.": r"\1",
        r"\b([ap])\.m\.": r"\1m",
        r"\btime[sd]? out\b": "timeout",
        r"\bgoes live\b": "launches",
        r"\bgo live\b": "launch",
        r"\b(?:out of stock|sold out)\b": "unavailable",
        r"\b(?:back )?in stock\b": "available",
        r"\bout of (?:order|service)\b": "broken",
        r"\bon call\b": "on-call",
        r" basis points?\b": " bp",
        r" per cent\b": "%",
        r"\btimes (?:daily|each day)\b": "times a day",
        r"\btwice daily\b": "twice a day",
        r"\ba (?:full|whole) (?=year|month|week|day|hour)": "1 ",
        r"\b(for|to|after|within|is|takes|lasts) an? (?=(?:year|month|week|day|hour"
        r"|minute)\b)": r"\1 1 ",
        r"→|=>": "->",
    }.items()
]
_TOKEN = re.compile(
    rf"{measures.PATTERN}|(?P<word>'s\b|->"
    r"|[@#/~]?\w+(?:(?:[-./@+]+|://?/?)\w+)*(?:\+|\[[\d:-]{1,9}\])*|\S)"
)
_BULLET = re.compile(r"^(?:[-*>#]+|\d+[.)]) +")
_IDENTIFIER = re.compile(r"[\d_./@#]")
_ONE_WORD = re.compile(r"(?i)non-\w+|\w+-(?:in|out|up|off|only|time|live|call|site|write|peak)")


def _spelt_out(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


# A note is read once for each of its neighbours.
@cached_briefly(1024)
def sentences_of(text: str) -> Sequence[str]:
    parts = (" ".join(part.split()) for part in sentences(_spelt_out(text).replace("; ", "\n")))
    return tuple(_BULLET.sub("", part) for part in parts if part)


def words_of(sentence: str) -> list[Word]:
    words: list[Word] = []
    for match in _TOKEN.finditer(sentence):
        text, start = match[0], match.start()
        if not match["word"]:
            words += (_measured(match, measure) for measure in measures.read(match))
        elif _ONE_WORD.fullmatch(text):
            words.append(_word(text.replace("-", ""), start, match.end()))
        elif text.islower() and text.replace("-", "").isalpha():
            parts = re.finditer(r"[^-]+", text)
            words += (_word(part[0], start + part.start(), start + part.end()) for part in parts)
        else:
            words.append(_word(text, start, match.end()))
    return words


def _measured(match: re.Match[str], measure: Measure) -> Word:
    sort = Sort.TIME if measure.is_time else Sort.AMOUNT
    key = f"{measure.amount:.15g} {measure.dimension}"
    return Word(match[0].lower(), key, sort, *match.span(), measure)


def _word(text: str, start: int, end: int) -> Word:
    lower = text.lower()
    is_acronym = len(text) > 1 and text.isupper() and lower not in ("not", "no", "on", "off")
    if (lower in FUNCTION and not is_acronym) or not any(map(str.isalnum, text)):
        return Word(lower, lower, Sort.FUNCTION, start, end)
    # A capital says nothing at the start of a sentence.
    is_name = _IDENTIFIER.search(text) or any(map(str.isupper, text[0 if start else 1 :]))
    return Word(lower, key_of(text), Sort.NAME if is_name else Sort.PLAIN, start, end)
