"""The names in a query, and the words that say what it is about."""

import re
from dataclasses import dataclass

from memory.indexing.terms import STOP_WORDS, identifiers, is_plain, query_terms, words
from memory.mentions.name_spans import EntityType, spots_in, worded_sentences

_MOST_NAMES = 8
_GREETING = re.compile(r"^\W*(?i:hi|hey|hello|dear|thanks|ok|okay),? [A-Z]\w*[,!:.]")
_FIRST_PERSON = re.compile(r"\b(?:I(?![.\w])|[Mm]y\b|me\b|[Ww]e\b|[Oo]ur\b|i\b)")
# As in "order 5555". A longer number is an identifier by itself.
_NUMBERED = re.compile(r"\b([^\W\d]+) (?!(?:19|20)\d\d\b)(\d{3,4})\b(?![-.,:/]\w)")
_VERSION = re.compile(r"v?\d{1,3}(?:\.\d+)*")
# Those that no other language with capitals in mid-sentence shares with English.
_ENGLISH = STOP_WORDS - {"a", "also", "am", "an", "her", "in", "so", "was", "will"}
ASKING = frozenset(
    query_terms(
        "know remember recall tell say happen talk discuss mention show list find please "
        "give summary summarise overview recap far anything something everything thing memory "
        "note user hi hey hello thanks ok okay yes sure go ahead continue"
    )
)
"""They ask for memories, and say nothing of which."""


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    words: list[tuple[str, ...]]
    type: EntityType

    @property
    def is_proper(self) -> bool:
        """A system or a team is often spoken of in other words, and a person or a place seldom."""
        return self.type not in (EntityType.SYSTEM, EntityType.TEAM)

    @property
    def may_be_a_person(self) -> bool:
        return self.type in (EntityType.PERSON, EntityType.OTHER)


def is_personal(query: str) -> bool:
    """In "Can I eat a Snickers?", the subject is the asker."""
    return bool(_FIRST_PERSON.search(query))


def names_in(query: str) -> list[Name]:
    query = _GREETING.sub("", query)
    plain = re.findall(r"\w+", query)
    # In a title, or in German, a capital makes no name.
    is_english = not _ENGLISH.isdisjoint(map(str.lower, plain))
    capitals_tell = len(plain) <= 3 or (is_english and any(map(str.islower, plain)))
    names = []
    for sentence in worded_sentences(query):
        for spot in spots_in(sentence):
            if spot.is_sure:
                number = "".join(sentence[spot.end : spot.end + 1])
                has_version = spot.type is not EntityType.PERSON and _VERSION.fullmatch(number)
                text = f"{spot.name} {number}" if has_version else spot.name
                name = Name(text, words(text), spot.type)
                names += [name] if capitals_tell or not name.may_be_a_person else []
    named = {term for name in names for word in name.words for term in word}
    for token in re.findall(r"\w++(?:[-./:@#]\w++)*+(?![^«]*»)", query):
        if not is_plain(token) and set(identifiers(token)) - named:
            names.append(Name(token, words(token), EntityType.IDENTIFIER))
    for noun, number in _NUMBERED.findall(query):
        if number not in named and query_terms(noun):
            # No proper name, since it may as well be an amount.
            names.append(Name(number, words(number), EntityType.SYSTEM))
    return list({name.text: name for name in names if name.words}.values())[:_MOST_NAMES]
