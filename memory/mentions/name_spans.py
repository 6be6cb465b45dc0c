"""Finds the names in one sentence, by their shape and the words beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import regex

from core.sentences import sentences
from memory.indexing.terms import STOP_WORDS, fold, is_plain
from memory.mentions import vocabulary as known


class EntityType(StrEnum):
    PERSON = "person"
    SYSTEM = "system"
    PROJECT = "project"
    TEAM = "team"
    IDENTIFIER = "identifier"
    OTHER = "other"


@dataclass(frozen=True)
class Spot:
    """A name, and the words of its sentence that it takes up."""

    start: int
    end: int
    name: str
    type: EntityType
    is_sure: bool = True
    """Or else it is a name only if it stands in a relation to one that is."""


_WORD = regex.compile(
    # A placeholder takes with it whatever it is glued to.
    r"«[^«»\n]{0,80}»[\w@./-]*+(?<!\.)|«[^«»\n]{0,80}»"
    r"|https?://[^\s<>()]++"
    r"|['’]s\b"
    r"|[@#/]?\w++(?:(?:[-./@#]|['’](?!s\b))\w++)*+(?:[-./@]?«[^«»\n]{0,80}»)?"
    r"|\n|\S"
)
_ABBREVIATIONS = known.TITLES | {"a.k.a", "e.g", "i.e", "vs"}
_MOST_WORDS = 4
_LONGEST = 100

_IDENTIFIER = regex.compile(
    r"""(?!(?:UTF|SHA|AES|ISO|RSA|GPT|COVID)-)[A-Z][A-Z\d]{1,9}(?:-[A-Z]{1,9})?(?:-\d+)+
    |[\w./-]*\#\d{2,}
    |[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}
    |(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,40}  # A commit.
    |[A-Z][A-Z\d]*(?:_[A-Z\d]+)+
    |[A-Z]{1,5}\d{3,}
    |[a-z]{2,5}_(?=[A-Za-z]*\d)[A-Za-z\d]{5,}
    |[\w./-]+\.(?:conf|csv|go|ini|java|json|lock|md|py|rb|rs|sh|sql|tf|toml|tsx?|txt|ya?ml)
    |(?:/[\w.-]+){2,}""",
    regex.VERBOSE,
)
_HOST = regex.compile(r"(?:[a-z\d-]+\.)+(?:ai|cloud|co|com|corp|dev|internal|io|local|net|org)")
_SLUG = regex.compile(r"\p{L}[\p{L}\d]*(?:[-_][\p{L}\d]+)+")
_CAMEL = regex.compile(r"\p{Lu}\p{Ll}+(?:\p{Lu}+[\p{Ll}\d]*)+")
_CAPITALISED = regex.compile(r"\p{Lu}(?:['’]\p{Lu})?[\p{L}\p{M}]+(?:-\p{Lu}[\p{Ll}\p{M}]+)?")
_INFLECTED = regex.compile(r"\p{L}{3,}(?:ed|ing|ly|tion|sion|ment|ness|ity|ance|ence|ous|ful)s?")
_PLURAL = regex.compile(r"\p{L}{2,}[^aiosu]s")
_DETERMINERS = {"the", "our", "their", "its"}
_SURNAME_PREFIXES = ("Mc", "Mac", "De", "Di", "La", "Le")
_AFTER_A_NOUN = {"", ".", "'s", "is", "was", "has", "to", "on", "in", "at", "for", "next", "after"}
_PREFIXES = {"anti", "cross", "in", "multi", "non", "off", "on", "out", "per", "post", "pre", "re"}
_PREFIXES |= {"self", "semi", "top"}
_TYPES_BY_NOUN = {
    noun: type
    for nouns, type in (
        (known.SYSTEM_NOUNS, EntityType.SYSTEM),
        (known.PROJECT_NOUNS, EntityType.PROJECT),
        (known.TEAM_NOUNS, EntityType.TEAM),
        (known.OTHER_NOUNS, EntityType.OTHER),
    )
    for noun in nouns
}


class _Sentence:
    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._folded = [fold(word) for word in words]
        self.has_pronoun = not {"he", "she", "his", "her"}.isdisjoint(self._folded)

    def plain(self, at: int) -> str:
        return self._folded[at] if 0 <= at < len(self.words) else ""

    def spot(self, start: int, end: int, type: EntityType, *, is_sure: bool = True) -> Spot:
        return Spot(start, end, " ".join(self.words[start:end]), type, is_sure)

    def is_capitalised(self, at: int) -> bool:
        return (
            at < len(self.words)
            and self.words[at][0].isupper()
            and self.plain(at) not in STOP_WORDS
            and _CAPITALISED.fullmatch(self.words[at], concurrent=False) is not None
            and self.plain(at) not in known.CALENDAR
        )

    def opens(self, at: int) -> bool:
        """Whether a capital here may be mere grammar."""
        return at == 0 or not (self.plain(at - 1)[-1:].isalnum() or self.plain(at - 1) in ",(&")


def worded_sentences(text: str) -> Iterator[list[str]]:
    """Each as its words and marks, less the full stops of abbreviations."""
    for sentence in sentences(text.replace(";", "\n")):
        words = _WORD.findall(sentence, concurrent=False)
        yield [
            w
            for before, w in pairwise(["", *words])
            if w != "." or before.casefold() not in _ABBREVIATIONS
        ]


def spots_in(words: list[str]) -> Iterator[Spot]:
    sentence, at = _Sentence(words), 0
    while at < len(words):
        found = None
        if len(words[at]) <= _LONGEST and words[at][0] != "«":
            found = _headed(sentence, at) or _shaped(sentence, at) or _capitalised(sentence, at)
        if found and found.type is EntityType.SYSTEM:
            found = _with_environment(sentence, found)
        if found and len(found.name) <= _LONGEST:
            yield found
        at = found.end if found else at + 1


def _headed(sentence: _Sentence, at: int) -> Spot | None:
    """A word that a noun beside it makes a name: Project Atlas, the billing service."""
    word, following = sentence.plain(at), sentence.plain(at + 1)
    if word in ("project", "codename", "codenamed") and sentence.is_capitalised(at + 1):
        first = at if sentence.words[at] == "Project" else at + 1
        end = at + 2 + (sentence.is_capitalised(at + 2) and first == at)
        return Spot(at, end, " ".join(sentence.words[first:end]), EntityType.PROJECT)
    if word in known.TITLES and sentence.words[at].istitle() and sentence.is_capitalised(at + 1):
        end = _end_of_capitals(sentence, at + 1)
        return Spot(at, end, " ".join(sentence.words[at + 1 : end]), EntityType.PERSON)

    if not word.isalpha() or word in known.TECHNOLOGIES or word in STOP_WORDS:
        return None
    is_definite = sentence.plain(at - 1) in _DETERMINERS
    is_proper = sentence.is_capitalised(at) and (is_definite or not sentence.opens(at))
    if following in known.TEAM_NOUNS and (is_definite or is_proper):
        is_named = word not in known.COMMON or word in ("data", "finance", "security", "support")
        return sentence.spot(at, at + 2, EntityType.TEAM) if is_named else None
    if word in known.COMMON or word in known.EVERYDAY_TECHNOLOGIES:
        return None
    if following in known.PROJECT_NOUNS and is_proper and word not in known.GENERIC:
        return Spot(at, at + 2, sentence.words[at], EntityType.PROJECT)
    is_qualified = sentence.plain(at - 1) in known.ENVIRONMENTS
    if following in known.SYSTEM_NOUNS and (is_definite or is_proper or is_qualified):
        return sentence.spot(at, at + 2, EntityType.SYSTEM)
    return None


def _shaped(sentence: _Sentence, at: int) -> Spot | None:
    """A word that no prose would hold, or that is a well-known system's name."""
    word, plain = sentence.words[at], sentence.plain(at)
    is_code = sentence.plain(at - 1) == sentence.plain(at + 1) == "`"
    type, is_sure = EntityType.SYSTEM, True
    if plain in known.TECHNOLOGIES or (plain in known.EVERYDAY_TECHNOLOGIES and word.istitle()):
        product = sentence.plain(at + 1)
        if sentence.is_capitalised(at + 1) and product not in known.GIVEN_NAMES:
            return sentence.spot(at, at + 2, type)
    elif is_plain(word) and not is_code:
        return None
    elif _IDENTIFIER.fullmatch(word):
        type = EntityType.IDENTIFIER
    elif word[0] == "@" and word[1:2].isalpha():
        type = EntityType.PERSON
    elif _SLUG.fullmatch(word) and not _CAPITALISED.fullmatch(word):
        parts = regex.split("[-_]", plain)
        if not is_code and (parts[0] in _PREFIXES or not STOP_WORDS.isdisjoint(parts[1:-1])):
            return None
        is_sure = is_code or _is_system_slug(sentence, at, parts)
    elif _CAMEL.fullmatch(word) and not word.startswith(_SURNAME_PREFIXES):
        is_error = word.endswith(("Error", "Exception"))
        type = EntityType.IDENTIFIER if is_error else EntityType.SYSTEM
    elif not (_HOST.fullmatch(word) or (is_code and plain.isalpha() and plain not in known.COMMON)):
        return None
    return sentence.spot(at, at + 1, type, is_sure=is_sure)


def _is_system_slug(sentence: _Sentence, at: int, parts: list[str]) -> bool:
    """English joins words with hyphens too, mostly to put them before a noun."""
    word, before, after = sentence.words[at], sentence.plain(at - 1), sentence.plain(at + 1)
    if "_" in word or (word.islower() and any(character.isdigit() for character in word)):
        return True
    if parts[-1] in known.ENVIRONMENTS:
        return True
    if before in ("a", "an") or _INFLECTED.fullmatch(parts[-1]):
        return after in known.SYSTEM_NOUNS and before == "the"
    if parts[-1] in known.SYSTEM_PARTS or parts[0] in known.TECHNOLOGIES:
        return True
    stands_alone = after in _AFTER_A_NOUN or after in known.SYSTEM_NOUNS or after.endswith("ed")
    is_prose = not word.islower() or before in ("is", "are", "be", "was", "were", "very", "more")
    return stands_alone and not is_prose and known.COMMON.isdisjoint(parts)


def _with_environment(sentence: _Sentence, found: Spot) -> Spot:
    """The staging `payments-db` is `payments-db-staging`, and not `payments-db`."""
    before = sentence.plain(found.start - 1)
    if before in known.ENVIRONMENTS and sentence.plain(found.start - 2) in _DETERMINERS:
        return Spot(found.start - 1, found.end, f"{found.name} {before}", found.type)
    return found


def _capitalised(sentence: _Sentence, at: int) -> Spot | None:
    word = sentence.plain(at)
    if not sentence.is_capitalised(at) or word in known.GENERIC:
        return None
    is_given, opens = word in known.GIVEN_NAMES, sentence.opens(at)
    end = _end_of_capitals(sentence, at)
    is_single = end == at + 1
    if not is_given:
        if all(sentence.plain(each) in known.COMMON for each in range(at, end)):
            return None
        is_ordinary = word in known.COMMON or _INFLECTED.fullmatch(word)
        if opens and (is_ordinary or sentence.plain(at + 1) in known.GIVEN_NAMES):
            return None

    if not is_single and (type := _TYPES_BY_NOUN.get(sentence.plain(end - 1))):
        return sentence.spot(at, end, type)
    if [sentence.plain(end + step) for step in range(3)] == ["is", "the", "codename"]:
        return sentence.spot(at, end, EntityType.PROJECT)
    if sentence.words[at].isupper():
        return sentence.spot(at, end, EntityType.OTHER, is_sure=False)
    if is_given or _is_person(sentence, at, end):
        is_plural = opens and is_single and not is_given and _PLURAL.fullmatch(word)
        return sentence.spot(at, end, EntityType.PERSON, is_sure=not is_plural)
    return sentence.spot(at, end, EntityType.OTHER, is_sure=not (opens and is_single))


def _is_person(sentence: _Sentence, start: int, end: int) -> bool:
    before, after = sentence.plain(start - 1), sentence.plain(end)
    if before in _DETERMINERS or before in ("a", "an", "in", "at"):
        return False
    return (
        after in known.PERSON_VERBS
        or before in known.PERSON_CUES
        or (before in ("to", "with") and sentence.plain(start - 2) in known.TALKING)
        or (before == "," and after in ("!", "?"))
        or (start == 0 and after in ("is", "was", "has") and sentence.has_pronoun)
        # Most pairs of capitalised words that nothing else explains are a first and a last name.
        or (end == start + 2 and before not in ("for", "from", "of", "on", "to", '"'))
    )


def _end_of_capitals(sentence: _Sentence, start: int) -> int:
    end = start + 1
    while end - start < _MOST_WORDS:
        following = end + (sentence.plain(end) in known.PARTICLES)
        following += following > end and sentence.plain(following) in known.PARTICLES
        if not sentence.is_capitalised(following):
            break
        if (
            sentence.plain(following) in known.TECHNOLOGIES
            or sentence.plain(following) == "project"
        ):
            break
        end = following + 1
    return end
