"""Digests, and the records by which agents earn trust."""

from datetime import datetime

from fleetlore_client.results._base import Result


class DigestCitation(Result):
    text: str
    at: datetime
    memory_id: str | None
    skill: str | None
    agent_id: str | None
    fleet_id: str | None
    status: str | None
    perhaps_replaced_by: str | None
    times: int | None


class DigestItem(DigestCitation):
    replaced_by: DigestCitation | None


class DigestSection(Result):
    name: str
    label: str
    count: int
    is_capped: bool
    items: list[DigestItem]


class Digest(Result):
    period: str
    since: datetime
    until: datetime
    fleet_id: str | None
    agent_id: str | None
    sections: list[DigestSection]


class RecordFigure(Result):
    memories: int
    agents: int


class ProposedTrust(Result):
    trust_level: int
    reasons: list[str]


class AgentRecord(Result):
    agent_id: str
    trust_level: int
    since: datetime
    found: RecordFigure
    success: RecordFigure
    partial: RecordFigure
    failure: RecordFigure
    corrected: int
    held: int
    rejected: int
    rolled_back: int
    credit: RecordFigure
    proposal: ProposedTrust | None


class WaitingProposal(Result):
    agent_id: str
    from_level: int
    trust_level: int
    created_at: datetime
