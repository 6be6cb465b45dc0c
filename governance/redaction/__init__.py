"""Finds personal data and credentials in text, and replaces them with placeholders."""

from fleetlore_common.redaction.detection import RedactionFailed
from fleetlore_common.redaction.spans import Kind, Span, mask, merge, placeholder
from governance.redaction.detection import find, find_in_field, warm_up
from governance.redaction.masking import Redactor

__all__ = [
    "Kind",
    "RedactionFailed",
    "Redactor",
    "Span",
    "find",
    "find_in_field",
    "mask",
    "merge",
    "placeholder",
    "warm_up",
]
