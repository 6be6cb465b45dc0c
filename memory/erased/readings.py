"""The ways in which a text can be read: as it stands, and as files, URLs and mail mean it."""

import html
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import regex

_MOST_LAYERS = 3
_UMLAUTS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}
_UMLAUTS |= {"a\u0308": "ae", "o\u0308": "oe", "u\u0308": "ue", "a\u030a": "aa"}
_AS_BYTES = bytes(range(0x80, 0xC0)).decode("cp1252", "ignore") + "\x80-\xbf"

MAY_ESCAPE = r"[%=][0-9A-Fa-f]{2}|&#?[0-9A-Za-z]+;|\\[ux]|=\r?\n"
"""In ASCII text without one of these, every word stands whole. PostgreSQL reads this too."""

_ESCAPE = regex.compile(
    rf"""
    (?P<bytes> (?:%[0-9A-Fa-f]{{2}})+ | (?:=[0-9A-F]{{2}})+ | (?:\\x[0-9A-Fa-f]{{2}})+ )
    | (?P<units> (?:[\\%]u[0-9A-Fa-f]{{4}})+ )
    | (?P<entity> &\#?[0-9A-Za-z]{{1,32}}; )
    | (?P<misread> [Â-ß][{_AS_BYTES}] | [à-ï][{_AS_BYTES}]{{2}} )
    | (?P<fold> =\r?\n )
    | (?:\x1b|\\(?:e|033))\[[0-9;]{{0,40}}m
    | \\[nrt] | </?[A-Za-z][^<>]{{0,200}}>
    """,
    regex.VERBOSE,
)
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_UMLAUT = regex.compile("|".join(_UMLAUTS), regex.IGNORECASE)
_GROUPED_DIGITS = regex.compile(r"(?<!\d)(?=(?:\d[ \u00a0\u202f-]?){7})\d+(?:[ \u00a0\u202f-]\d+)+")
_SEAM = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})")

Span = tuple[int, int]


@dataclass(frozen=True)
class Reading:
    text: str
    of: "Reading | None" = None
    changes: tuple[tuple[Span, Span], ...] = ()
    """Each piece that differs: where it is here, and where it is in `of`."""
    parts_words: bool = False
    """Whether it has cut words apart, at a capital or a digit."""

    def with_each(
        self,
        pattern: "regex.Pattern[str]",
        new: Callable[["regex.Match[str]"], str],
        *,
        parts_words: bool = False,
    ) -> "Reading":
        """Itself, if that changes nothing."""
        changes, grown = [], 0

        def replace(match: "regex.Match[str]") -> str:
            nonlocal grown
            if (piece := new(match)) != match[0]:
                start = match.start() + grown
                changes.append(((start, start + len(piece)), match.span()))
                grown += len(piece) - len(match[0])
            return piece

        text = pattern.sub(replace, self.text, concurrent=False)
        return Reading(text, self, tuple(changes), parts_words) if changes else self

    def as_written(self, start: int, end: int) -> str:
        if self.of is None:
            return self.text[start:end]
        return self.of.as_written(self._origin(start)[0], self._origin(end - 1)[1])

    def _origin(self, position: int) -> Span:
        before = bisect_right(self.changes, position, key=lambda change: change[0][0])
        here, there = self.changes[before - 1] if before else ((0, 0), (0, 0))
        if position < here[1]:
            return there
        moved = position - here[1] + there[1]
        return moved, moved + 1


def readings(text: str) -> Iterator[Reading]:
    """A text stays among its own readings, since "50%Ed" may hold no escape at all."""
    plain = Reading(text)
    yield plain
    for _ in range(_MOST_LAYERS):
        if (decoded := plain.with_each(_ESCAPE, _unescaped)) is plain:
            break
        yield (plain := decoded)
    others = [plain.with_each(_GROUPED_DIGITS, lambda run: regex.sub(r"\D", "", run[0]))]
    if not plain.text.isascii():
        others.append(plain.with_each(INVISIBLE, lambda _: " "))
        others.append(plain.with_each(_UMLAUT, lambda one: _UMLAUTS.get(one[0].lower(), one[0])))
    yield from (other for other in others if other is not plain)


def parted(reading: Reading) -> Reading:
    """As in customerAnnLee2024. It has the same letters, so make it only if they may match."""
    return reading.with_each(_SEAM, lambda _: " ", parts_words=True)


def _unescaped(escape: "regex.Match[str]") -> str:
    match escape.lastgroup:
        case "bytes":
            data = bytes.fromhex(regex.sub(r"[%=]|\\x", "", escape[0]))
            return _as_utf8(data) or data.decode("cp1252", "replace")
        case "units":
            return bytes.fromhex(regex.sub(r"[\\%]u", "", escape[0])).decode("utf-16-be", "replace")
        case "entity":
            return html.unescape(escape[0])
        case "misread":
            data = b"".join(c.encode("cp1252" if c > "\xff" else "latin-1") for c in escape[0])
            return _as_utf8(data) or escape[0]
        case "fold":
            return ""
    return " "


def _as_utf8(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None
