from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any
from uuid import UUID

from core.errors import Forbidden

DELETED = "/deleted"
"""Follows an agent's name in all that it leaves behind. No living agent's name has a slash."""


class Credential(StrEnum):
    OPERATOR = "operator"
    TENANT = "tenant"
    AGENT = "agent"
    GATEWAY = "gateway"
    PERSON = "person"
    SYSTEM = "system"


class Trust(IntEnum):
    RESTRICTED = 0
    STANDARD = 1
    CROSS_FLEET = 2
    ADMIN = 3


@dataclass(frozen=True, slots=True)
class Identity:
    """An agent and its rights, as they stood when the request began."""

    agent_id: str
    trust: Trust
    fleet_id: str | None
    registered: bool = True
    enrolling: bool = False
    """The agent, or its home, is new with this request and is saved only if that succeeds."""
    search_profile: Mapping[str, Any] = field(default_factory=dict, compare=False)
    row_id: UUID | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Actor:
    """Who is asking. Every service takes one, whichever door the request came through."""

    credential: Credential
    tenant_id: str | None = None
    agent: Identity | None = None
    key_id: UUID | None = None
    request_id: str | None = None
    read_only: bool = False
    may_add: bool = True
    administers: bool = True
    """Whether it manages the tenant when it names no agent."""
    speaks_for_tenant: bool = True
    """Whether, while it is no agent, it may name one to act as, and give a new one its home."""
    reviews: bool = False
    """Whether it decides on skills and held memories, even if it manages nothing."""
    manages_people: bool = False
    person: str | None = None
    """Who is signed in, in the console."""

    @property
    def agent_id(self) -> str | None:
        return self.agent.agent_id if self.agent else None

    @property
    def is_tenant_admin(self) -> bool:
        return self.agent is None and self.administers

    def require_tenant_admin(self) -> None:
        if self.agent is not None:
            raise Forbidden(
                "This needs a tenant key that names no agent.", code="AGENT_CREDENTIAL_FORBIDDEN"
            )
        if not self.administers:
            raise Forbidden("This needs the tenant's admin role.", code="ADMIN_REQUIRED")

    def as_reviewer(self) -> "Actor":
        """For the review services alone, which need an administrator's reach to do their job."""
        reviewer = replace(self, administers=self.administers or self.reviews)
        reviewer.require_tenant_admin()
        return reviewer

    def require_writable(self) -> None:
        if self.read_only:
            raise Forbidden("This credential can only read.", code="READ_ONLY_CREDENTIAL")

    def require_may_add(self) -> None:
        self.require_writable()
        if not self.may_add:
            raise Forbidden("The tenant may add no more data.", code="PLAN_LIMIT_READ_ONLY")

    def require_operator(self) -> None:
        if self.credential not in (Credential.OPERATOR, Credential.SYSTEM):
            raise Forbidden("This needs the operator's key.", code="ADMIN_REQUIRED")
