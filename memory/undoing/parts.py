"""How a rollback reaches what other apps keep."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from memory.models import Rollback
from memory.writing.revising import Revision


@dataclass(frozen=True)
class Part:
    """The last two run in the rollback's transaction, once its memories have been changed."""

    names: Callable[[str, datetime], list[str]]
    """What a rollback of this agent since this time would take back."""
    take_back: Callable[[Revision, Rollback], None]
    put_back: Callable[[Revision, Rollback], None]


PARTS: dict[str, Part] = {}
