from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any
from uuid import UUID

from core.errors import Forbidden
from core.users import UNKNOWN, User

DELETED = "/deleted"
"""Follows an agent's name in all that it leaves behind. No living agent's name has a slash."""
TENANT_AUTHOR = "fleetlore/tenant"
"""The name under which the tenant itself writes."""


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
    reads_all_users: bool = False
    reveals: frozenset[str] = frozenset()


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
    reveals: frozenset[str] = frozenset()
    """The kinds of vaulted values that this person may see."""
    user: User | None = None
    """The end user that the request is for. Once it has one, it can name no other."""
    administers_users: bool = True
    """False for a reviewer, who is lent an administrator's reach over all but users' memories."""

    @property
    def agent_id(self) -> str | None:
        return self.agent.agent_id if self.agent else None

    @property
    def user_key(self) -> UUID | None:
        return self.user.key if self.user else None

    @property
    def is_tenant_admin(self) -> bool:
        return self.agent is None and self.administers and self.user is None

    def require_tenant_admin(self, *, even_for_a_user: bool = False) -> None:
        if self.agent is not None:
            raise Forbidden(
                "This needs the tenant's own key, with no agent named in the request.",
                code="AGENT_CREDENTIAL_FORBIDDEN",
            )
        if not self.administers:
            raise Forbidden("This needs the tenant's admin role.", code="ADMIN_REQUIRED")
        if not even_for_a_user:
            self.require_no_user("This concerns the whole tenant")

    def require_no_user(self, reason: str) -> None:
        if self.user is not None:
            message = f"{reason}, so a request that is for one end user cannot do it."
            raise Forbidden(message, code="USER_SCOPE_FORBIDDEN")

    def serving(self, *user_ids: str | None) -> "Actor":
        """The same actor, held to the end user that these name."""
        actor = self
        for user in map(User.named, filter(None, user_ids)):
            if actor.user not in (None, user):
                message = "This request is for one end user, and cannot also name another."
                raise Forbidden(message, code="USER_MISMATCH")
            if actor.user is None and actor.agent is None and not actor.speaks_for_tenant:
                raise Forbidden("Naming an end user needs the admin role.", code="ADMIN_REQUIRED")
            if actor.user is None and user.key == UNKNOWN:
                actor.require_tenant_admin()
            if actor.user is None or user.given:
                actor = replace(actor, user=user)
        return actor

    def as_reviewer(self) -> "Actor":
        """For the review services alone, which need an administrator's reach to do their job."""
        is_lent = self.reviews and not self.administers
        reviewer = replace(self, administers=True, administers_users=False) if is_lent else self
        reviewer.require_tenant_admin()
        return reviewer

    def as_reader(self) -> "Actor":
        """Only what decides what it may read, so that it can be the key of a cache."""
        return Actor(
            self.credential,
            agent=self.agent,
            user=self.user and User(self.user.key),
            administers=self.administers,
            administers_users=self.administers_users,
        )

    def require_writable(self) -> None:
        if self.read_only:
            raise Forbidden("This credential can only read.", code="READ_ONLY_CREDENTIAL")

    def require_may_add(self) -> None:
        self.require_writable()
        if not self.may_add:
            raise Forbidden(
                "This tenant may add no more data. It can still read and delete.",
                code="PLAN_LIMIT_READ_ONLY",
            )

    def require_operator(self) -> None:
        if self.credential not in (Credential.OPERATOR, Credential.SYSTEM):
            raise Forbidden("This needs the operator's key.", code="ADMIN_REQUIRED")
