"""Regular expressions for ways of saying things, built from named parts."""

import re

_PART = re.compile(r"<([A-Z_]+)>")
_LINE_BREAK = re.compile(r"\n *")


class Phrasing:
    """`<NAME>` stands for an earlier part. A line break and its indent are left out."""

    def __init__(self, **parts: str) -> None:
        self._parts: dict[str, str] = {}
        for name, pattern in parts.items():
            self._parts[name] = self._expanded(pattern)

    def compile(self, pattern: str) -> re.Pattern[str]:
        return re.compile(self._expanded(pattern), re.IGNORECASE)

    def _expanded(self, pattern: str) -> str:
        return _PART.sub(lambda part: f"(?:{self._parts[part[1]]})", _LINE_BREAK.sub("", pattern))
