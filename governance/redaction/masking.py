"""From spans to placeholders, in text and in JSON values."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from fleetlore_common.redaction.detection import RedactionFailed
from fleetlore_common.redaction.spans import Span, mask, merge
from governance.redaction.detection import find_in_field
from governance.redaction.traces import Path, Trace, step

_MAX_PASSES = 8
# A key's place is known only once it is masked.
_UNPLACED: Path = (None,)
# Keys that leave it to their parent to say what they hold, as in {"phone": {"home": ...}}.
_NEUTRAL_KEYS = frozenset(
    {"value", "number", "home", "work", "primary", "current", "old", "new", "default"}
)


class Redactor:
    """Masks the parts of one write, and counts in `found` what it masked."""

    def __init__(self, find: Callable[[str, str], list[Span]] = find_in_field) -> None:
        """`find` takes a field's name and its text, and gives the spans to mask."""
        self._find = find
        self.found: Counter[str] = Counter()
        self.traces: dict[Path, Trace] = {}
        """Of each string that has a placeholder."""

    def text(self, text: str, path: Path = (), *, cue: str = "") -> str:
        return self._field(cue, text, path)

    def json(self, value: Any, path: Path = ()) -> Any:
        """A masked copy of a JSON value. A masked number becomes a string."""
        try:
            return self._value("", value, path)
        except RecursionError:
            raise RedactionFailed("The value is nested too deeply to scan.") from None

    def _value(self, name: str, value: Any, path: Path) -> Any:
        match value:
            case str():
                return self._field(name, value, path)
            case int() | float() if not isinstance(value, bool) and value % 1 == 0:
                digits = str(int(value))
                masked = self._field(name, digits, path)
                return value if masked == digits else masked
            case list() | tuple():
                return [self._value(name, item, (*path, n)) for n, item in enumerate(value)]
            case dict():
                return self._object(name, value, path)
            case _:
                return value

    def _object(self, name: str, entries: dict[Any, Any], path: Path) -> dict[Any, Any]:
        masked: dict[Any, Any] = {}
        repeats: Counter[str] = Counter()
        for key, value in entries.items():
            new_key = stem = self._value("", key, _UNPLACED)
            while new_key != key and (new_key in masked or new_key in entries):
                repeats[stem] += 1
                new_key = f"{stem} ({repeats[stem] + 1})"
            inner = (*path, step(str(new_key)))
            if trace := self.traces.pop(_UNPLACED, None):
                self.traces[(*inner, None)] = trace
            label = name if name and key in _NEUTRAL_KEYS else str(new_key)
            # As in a container's environment, a name beside a value may say what that is.
            named = entries.get("name", entries.get("key")) if key == "value" else None
            if isinstance(named, str) and isinstance(value, str) and self._find(named, value):
                label = named
            masked[new_key] = self._value(label, value, inner)
        return masked

    def _field(self, name: str, text: str, path: Path) -> str:
        trace = Trace.untouched(text)
        self.traces.pop(path, None)
        # A placeholder is shorter than most values, so it can bring a cue within reach of another
        # number. Scanning until nothing is left makes masking idempotent.
        for _ in range(_MAX_PASSES):
            if not (spans := self._find(name, text)):
                if trace.pieces:
                    self.traces[path] = trace
                return text
            self.found.update(span.kind for span in merge(spans))
            trace.follow(text, spans)
            text = mask(text, spans)
        raise RedactionFailed("Masking kept uncovering more sensitive data.")
