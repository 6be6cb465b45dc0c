from typing import NamedTuple


class Finding(NamedTuple):
    """Its message never quotes the text, which may be a secret."""

    code: str
    message: str
    is_critical: bool
    offset: int = 0
