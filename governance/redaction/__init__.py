"""Finds personal data and credentials in text, and replaces them with placeholders."""

from governance.redaction.detection import RedactionFailed, find, find_in_field, warm_up
from governance.redaction.masking import Redactor, mask
from governance.redaction.spans import Kind, Span, merge, placeholder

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
