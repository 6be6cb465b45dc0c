"""The names in a passage, and the one that it begins with, which is as a rule its subject.

Any run of capitalised words counts, but for a lone word that opens a sentence. One that is no name
does little harm, since it ties passages together only if it is rare.
"""

import zlib

import regex

from memory.indexing.terms import identifiers, words

Name = tuple[str, ...]
"""The terms of its words."""

LONGEST_NAME = 6

_CAPITALISED = r"\p{Lu}[\p{L}\p{M}\p{N}]*+(?:[-'’.&][\p{L}\p{N}]++)*+"
_SMALL_WORD = "of|the|and|in|for|a|to|on"
_RUN = regex.compile(
    rf"\b{_CAPITALISED}(?:\.? (?:(?:{_SMALL_WORD}|de|la|von|van|der|&) ){{0,2}}"
    rf"(?:{_CAPITALISED}|\d+\b)){{0,12}}"
)
# Unless a colon or a bracket follows, as after a title.
_MERE_OPENING = regex.compile(
    r"(?<=(?:^|[.!?:\n])[\s\"“*#>-]{0,8})\p{Lu}\p{Ll}*+(?=[,;.!?]| [\p{Ll}\d])"
)
_MAY_END_A_NAME = regex.compile(rf" (?:{_SMALL_WORD}) |\. ")


def names_in(text: str) -> set[Name]:
    """Both "Bank of Ghana" and its parts, since it may as well be "Ama of Ghana"."""
    runs = _RUN.findall(_MERE_OPENING.sub(_unless_in_a_name, text))
    parts = (part for run in runs for part in _MAY_END_A_NAME.split(run, concurrent=False))
    return {*map(_name, {*runs, *parts}), *((each,) for each in identifiers(text))} - {()}


def subject_of(text: str) -> int | None:
    opening = text[:300].lstrip("\"'“`#* \n")
    run = _RUN.match(opening)
    name = _name(run[0]) if run else tuple(identifiers(opening.partition(" ")[0])[:1])
    return key_of(name) if name else None


def key_of(name: Name) -> int:
    return zlib.crc32(" ".join(name).encode())


def _unless_in_a_name(opening: "regex.Match[str]") -> str:
    run = _RUN.match(opening.string, opening.start())
    return opening[0] if run and not run[0][-1].isdigit() and run[0] != opening[0] else ""


def _name(text: str) -> Name:
    return tuple(spellings[0] for spellings in words(text)[:LONGEST_NAME])
