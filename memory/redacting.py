from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from core.digests import private_digest
from core.errors import Unavailable
from governance.redaction import RedactionFailed, Redactor

_TEXT_FIELDS = ("content", "title", "source_uri", "predicate", "object_value")
_LABEL_FIELDS = ("run_id", "workspace")
_JSON_FIELDS = ("metadata", "origin")


@contextmanager
def _redactor() -> Iterator[Redactor]:
    try:
        yield Redactor()
    except RedactionFailed as error:
        raise Unavailable(
            "The text could not be checked for personal data, so nothing was done with it.",
            code="REDACTION_FAILED",
        ) from error


def redact_fields(fields: dict[str, Any]) -> tuple[dict[str, Any], Counter[str]]:
    """The fields with every string masked, and how many values of each kind were found."""
    masked = dict(fields)
    with _redactor() as redactor:
        for name, value in fields.items():
            if value is None:
                continue
            if name in _TEXT_FIELDS:
                masked[name] = redactor.text(value)
            elif name in _LABEL_FIELDS:
                masked[name] = _label(redactor, value)
            elif name in _JSON_FIELDS:
                masked[name] = redactor.json(value)
    return masked, Counter({str(kind): count for kind, count in redactor.found.items()})


def redact_text(text: str) -> str:
    with _redactor() as redactor:
        return redactor.text(text)


def redact_label(label: str) -> str:
    with _redactor() as redactor:
        return _label(redactor, label)


def _label(redactor: Redactor, label: str) -> str:
    """Two customers' runs must stay two runs, so a masked label gains a suffix of its own."""
    masked = redactor.text(label)
    if masked == label:
        return label
    suffix = private_digest("label", label)[:16].translate(
        str.maketrans("0123456789", "ghijklmnop")
    )
    return f"{masked[:180]}-{suffix}"
