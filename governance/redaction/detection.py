"""From text to spans. Nothing here changes the text."""

import functools
from collections.abc import Iterator

from governance.redaction.folding import MASKED, fold
from governance.redaction.spans import Kind, Span

# A name's last words say what it holds, and it is read again for every item of a list.
_NAME_LIMIT = 64


class RedactionFailed(Exception):
    """The scan did not finish, so the text must not be kept. Never holds any of that text."""


def warm_up() -> None:
    """Load the recognisers now, so that the first request does not wait for them."""
    find("ops@example.com, +1 415 555 0100")


def find(text: str) -> list[Span]:
    """Everything sensitive in the text. Spans may overlap: see `merge`."""
    return find_in_field("", text)


def find_in_field(name: str, value: str) -> list[Span]:
    """Like `find`, with the name of the field that holds the value taken as a cue."""
    try:
        return _scan(name, value)
    except Exception as error:
        cause = type(error).__name__
    # Raised outside the handler, because a chained exception could quote the text in a log.
    raise RedactionFailed(f"The scan for sensitive data stopped with {cause}.")


def _scan(name: str, value: str) -> list[Span]:
    text, origins = fold(value)
    return [
        Span(origins[start], origins[end - 1] + 1, kind)
        for start, end, kind in dict.fromkeys(_recognized(fold(name[-_NAME_LIMIT:]).text, text))
        if text[start:end].strip(MASKED)
    ]


def _recognized(name: str, text: str) -> Iterator[Span]:
    # Presidio imports spaCy, which costs seconds and memory that only the server need pay.
    from governance.redaction.recognizers import RECOGNIZERS
    from governance.redaction.recognizers.named_values import named_values

    for recognizer in RECOGNIZERS:
        for found in recognizer.analyze_field(name, text):
            yield Span(found.start, found.end, Kind(found.entity_type))

    cued_by = functools.cache(lambda name: [it for it in RECOGNIZERS if it.is_cue(name)])
    for inner_name, start, end in named_values(text):
        for recognizer in cued_by(inner_name):
            for found in recognizer.analyze_field(inner_name, text[start:end]):
                yield Span(start + found.start, start + found.end, Kind(found.entity_type))
