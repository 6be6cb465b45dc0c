"""End users."""

from datetime import datetime

from fleetlore_client.results._base import Result


class User(Result):
    user_id: str
    memories: int
    last_written_at: datetime | None


class ProfileRecord(Result):
    id: str
    content: str
    memory_type: str
    at: datetime
    speaker: str | None
    agent_id: str
    session_id: str | None
    source_id: str | None
    perhaps_replaced_by: str | None
    perhaps_replaced_at: datetime | None


class Profile(Result):
    user_id: str
    text: str
    tokens: int
    truncated: bool
    facts: list[ProfileRecord]
    preferences: list[ProfileRecord]
    recent: list[ProfileRecord]
