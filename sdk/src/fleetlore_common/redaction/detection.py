"""From text to spans. Nothing here changes the text."""

import functools
from collections.abc import Iterator, Sequence

from fleetlore_common.redaction.folding import MASKED, fold
from fleetlore_common.redaction.recognizers.base import Recognizer
from fleetlore_common.redaction.recognizers.named_values import named_values
from fleetlore_common.redaction.spans import Span

# A name's last words say what it holds, and it is read again for every item of a list.
_NAME_LIMIT = 64


class RedactionFailed(Exception):
    """The scan did not finish, so the text must not be kept. Never holds any of that text."""


def find_with(recognizers: Sequence[Recognizer], name: str, value: str) -> list[Span]:
    """The name of the field that holds the value is taken as a cue. Spans may overlap."""
    try:
        return _scan(recognizers, name, value)
    except Exception as error:
        cause = type(error).__name__
    # Raised outside the handler, because a chained exception could quote the text in a log.
    raise RedactionFailed(f"The scan for sensitive data stopped with {cause}.")


def _scan(recognizers: Sequence[Recognizer], name: str, value: str) -> list[Span]:
    text, origins = fold(value)
    found = _recognized(recognizers, fold(name[-_NAME_LIMIT:]).text, text)
    return [
        Span(origins[start], origins[end - 1] + 1, kind)
        for start, end, kind in dict.fromkeys(found)
        if text[start:end].strip(MASKED)
    ]


def _recognized(recognizers: Sequence[Recognizer], name: str, text: str) -> Iterator[Span]:
    for recognizer in recognizers:
        yield from recognizer.analyze_field(name, text)

    cued_by = functools.cache(lambda name: [it for it in recognizers if it.is_cue(name)])
    for inner_name, start, end in named_values(text):
        for recognizer in cued_by(inner_name):
            for found in recognizer.analyze_field(inner_name, text[start:end]):
                yield Span(start + found.start, start + found.end, found.kind)
