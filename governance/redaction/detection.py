"""From text to spans, with all of the recognisers. Nothing here changes the text."""

from fleetlore_common.redaction.detection import find_with
from fleetlore_common.redaction.spans import Span


def warm_up() -> None:
    """Load the recognisers now, so that the first request does not wait for them."""
    find("ops@example.com, +1 415 555 0100")


def find(text: str) -> list[Span]:
    """Everything sensitive in the text. Spans may overlap: see `merge`."""
    return find_in_field("", text)


def find_in_field(name: str, value: str) -> list[Span]:
    """Like `find`, with the name of the field that holds the value taken as a cue."""
    # Presidio imports spaCy, which costs seconds and memory that only the server need pay.
    from governance.redaction.recognizers import RECOGNIZERS

    return find_with(RECOGNIZERS, name, value)
