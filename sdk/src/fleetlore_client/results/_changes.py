"""Changes, and what each did."""

from datetime import datetime
from typing import Any

from fleetlore_client.results._base import Result


class Change(Result):
    id: str
    kind: str
    created_at: datetime
    credential: str
    agent_id: str | None
    person: str | None
    undoes: str | None
    undone_at: datetime | None
    things: dict[str, int]


class Effect(Result):
    thing: str
    thing_id: str
    title: str
    field: str
    before: Any
    after: Any
    follows: bool


class ChangeDetail(Change):
    effects: list[Effect]


class LeftAlone(Result):
    thing: str
    thing_id: str
    reason: str
    change_id: str | None


class Undo(ChangeDetail):
    """It is a change too."""

    left: list[LeftAlone]
