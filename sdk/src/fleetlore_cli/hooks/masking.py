"""Credentials, masked by the server's own recognisers before a text is saved or sent."""

import re

from fleetlore_common.redaction.detection import RedactionFailed, find_with
from fleetlore_common.redaction.recognizers import CREDENTIALS
from fleetlore_common.redaction.spans import mask

MAX_CHARACTERS = 12_000
_MAX_PASSES = 8
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def masked(text: str, limit: int = MAX_CHARACTERS) -> str:
    text = _UNSTORABLE.sub("\ufffd", _COLOUR.sub("", _shortened(text, limit)))
    # A placeholder can bring a cue within reach of another value.
    for _ in range(_MAX_PASSES):
        if not (spans := find_with(CREDENTIALS, "", text)):
            return text.strip()
        text = mask(text, spans)
    raise RedactionFailed("Masking kept uncovering more credentials.")


def _shortened(text: str, limit: int) -> str:
    """Its start and its last lines. Half a key, or a value without its name, would pass unseen."""
    if len(text) <= limit:
        return text
    start, end = text[: limit * 2 // 3], text[-limit // 3 :]
    whole_words = re.sub(r"\A[!-~]+", "", start[::-1])[::-1]
    last_lines = end.partition("\n")[2]
    return f"{whole_words}\n…\n{last_lines}"
