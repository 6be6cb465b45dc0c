"""Text as the recognisers read it: one spelling for each character that has look-alikes."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from fleetlore_common.redaction.spans import Kind, placeholder

# Stands in for a placeholder, whose letters would otherwise be read as a cue or as a password.
MASKED = "\N{OBJECT REPLACEMENT CHARACTER}"

_PLACEHOLDER = re.compile("|".join(map(placeholder, Kind)))
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_SPACES = dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], ord(" "))
_HYPHENS = dict.fromkeys([*range(0x2010, 0x2014), 0x2212, 0xFE63], ord("-"))
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_TO_ASCII = _FULL_WIDTH | _SPACES | _HYPHENS | _QUOTES


class Folded(NamedTuple):
    text: str
    origins: Sequence[int]
    """For each character, its index in the original text."""


def fold(text: str) -> Folded:
    origins: Sequence[int] = range(len(text))
    if text.isascii():
        return Folded(text, origins)

    if hidden := {match.start() for match in _INVISIBLE.finditer(text)}:
        origins = [index for index in origins if index not in hidden]
        text = _INVISIBLE.sub("", text)
    text = _PLACEHOLDER.sub(lambda match: MASKED * len(match[0]), text)
    text = _FOREIGN_DIGIT.sub(lambda match: str(unicodedata.decimal(match[0])), text)
    return Folded(text.translate(_TO_ASCII), origins)
