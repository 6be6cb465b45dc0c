"""Whether a hyphen at a line's end belongs to its word. A PDF does not say."""

import re

_BROKEN = re.compile(r"(?<![\w-])([\w-]*\w)([-\xad])\n(\w[\w-]*)")
_WORD = re.compile(r"[\w-]+")
_FIRST_PARTS = re.compile(
    "self|non|well|read|write|cross|high|low|long|short|real|third|open|full|half|built|opt|sign"
)
_LAST_PARTS = re.compile(
    "only|based|free|like|wide|level|time|specific|related|known|party|term|source|side|up|off"
    "|driven|defined|facing|friendly|aware|safe|end|call|quality|scale|purpose|factor"
)


class Hyphenation:
    """Goes by how the document spells its words elsewhere."""

    def __init__(self, pages: list[str]) -> None:
        unbroken = (_BROKEN.sub(" ", page).lower() for page in pages)
        self._words = {word for page in unbroken for word in _WORD.findall(page)}

    def joined(self, text: str) -> tuple[str, bool]:
        """The text with whole words, and whether a hyphen was dropped on a guess."""
        verdicts = []

        def join(found: re.Match[str]) -> str:
            first, hyphen, last = found.groups()
            verdicts.append(keeps := hyphen == "-" and self._has_hyphen(first, last))
            return f"{first}-{last}" if keeps else first + last

        return _BROKEN.sub(join, text), None in verdicts

    def _has_hyphen(self, first: str, last: str) -> bool | None:
        if f"{first}-{last}".lower() in self._words:
            return True
        if (first + last).lower() in self._words:
            return False
        # Typesetters break only plain words, and leave two letters on each side.
        if not (first + last).isalpha() or not (
            first[1:].islower() and last[1:] and last.islower()
        ):
            return True
        first = first.lower()
        are_words = min(len(first), len(last)) > 2 and {first, last} <= self._words
        return (
            are_words or bool(_FIRST_PARTS.fullmatch(first) or _LAST_PARTS.fullmatch(last)) or None
        )
