"""Ingested files and pages."""

from datetime import datetime

from fleetlore_client.results._base import Result


class IngestedSource(Result):
    id: str
    source_uri: str
    visibility: str
    fleet_id: str | None
    user_id: str | None
    passages: int
    """Those in service."""
    updated_at: datetime


class SourceVersion(Result):
    id: str
    agent_id: str
    run_id: str
    change_id: str
    """What to undo it by."""
    doc_hash: str
    added: int
    outdated: int
    created_at: datetime


class SourceDetail(IngestedSource):
    versions: list[SourceVersion]
    """Newest first."""
