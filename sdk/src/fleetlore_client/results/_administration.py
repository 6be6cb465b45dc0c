"""What a tenant's back end manages."""

from dataclasses import field
from datetime import date, datetime
from typing import Any

from fleetlore_client.results._base import Result


class Identity(Result):
    tenant_id: str | None
    agent_id: str | None
    fleet_id: str | None
    trust_level: int | None
    user_id: str | None = None
    key_id: str | None
    auth_source: str
    auth_mode: str | None
    via_gateway: bool
    readable_tenant_ids: list[str]
    capabilities: list[str]


class SkillDrift(Result):
    out_of_date: list[str]
    missing: list[str]
    withdrawn: list[str]


class SkillsReport(SkillDrift):
    current: int
    unknown: int


class Installation(Result):
    client: str
    version: str
    host: str | None
    last_seen_at: datetime
    alive: bool
    skills_behind: int | None
    skills: SkillsReport | None


class Agent(Result):
    id: str
    agent_id: str
    display_name: str | None
    fleet_id: str | None
    trust_level: int
    reads_all_users: bool = False
    reveals: list[str] = field(default_factory=list)
    installations: list[Installation] = field(default_factory=list)
    search_profile: dict[str, Any]
    created_at: datetime
    updated_at: datetime


class Fleet(Result):
    fleet_id: str
    agent_count: int


class Permission(Result):
    allowed: bool
    rule: str
    reason: str


class Access(Result):
    read: Permission
    edit: Permission
    delete: Permission


class Key(Result):
    id: str
    agent_id: str | None
    user_id: str | None = None
    label: str | None
    read_only: bool
    key_prefix: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    oauth_client_id: str | None = None
    granted_by: str | None = None
    audience: str | None = None


class IssuedKey(Key):
    """The server shows `raw_key` only this once."""

    raw_key: str = field(repr=False)


class IssuedAgentKey(IssuedKey):
    agent_row_created: bool
    trust_level: int
    fleet_id: str | None


class AffectedMemory(Result):
    id: str
    agent_id: str
    content_preview: str
    fields: list[str] | None
    reason: str | None


class Reader(Result):
    agent_id: str | None
    memory_ids: list[str]
    last_read_at: datetime


class RollbackReport(Result):
    """A dry run has no `id`."""

    id: str | None
    agent_id: str
    since: datetime
    until: datetime | None
    dry_run: bool
    written: list[AffectedMemory]
    derived: list[AffectedMemory]
    edited: list[AffectedMemory]
    superseded: list[AffectedMemory]
    deleted: list[AffectedMemory]
    kept: list[AffectedMemory]
    keystones: list[str]
    skills: list[str]
    weights: list[str]
    links: list[str]
    claims: list[str]
    decisions: list[str]
    entities: list[str]
    relations: list[str]
    readers: list[Reader]


class Rollback(Result):
    id: str
    agent_id: str
    since: datetime
    until: datetime | None
    created_at: datetime
    undone_at: datetime | None


class UndoneRollback(Rollback):
    kept: list[AffectedMemory]


class _Logged(Result):
    created_at: datetime
    credential: str
    key_id: str | None
    agent_id: str | None
    person: str | None
    request_id: str | None


class AuditEntry(_Logged):
    id: str
    seq: int
    action: str
    resource_type: str
    resource_id: str | None
    detail: dict[str, Any]
    prev_hash: str
    hash: str


class RecallLogEntry(_Logged):
    id: int
    through: str
    memory_ids: list[str]
    query: str | None


class ChainBreak(Result):
    seq: int
    reason: str
    id: str | None
    created_at: datetime | None


class AuditVerification(Result):
    valid: bool
    verified_count: int
    head_seq: int
    checkpoint_seq: int | None
    truncated: bool
    first_broken: ChainBreak | None


class UsageDay(Result):
    day: date
    meter: str
    amount: int


class Usage(Result):
    plan: dict[str, Any] | None
    since: date
    totals: dict[str, int]
    days: list[UsageDay]
