"""The access rule: who may read, write, edit and delete what, inside one tenant.

Rights are lists of grants. The same grants filter a query and judge a single row, so no path can
disagree with another. They apply to any table with `visibility`, `fleet_id` and `agent_id`. A row
must also belong to an end user within the actor's reach, or to none.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Protocol
from uuid import UUID

from django.db.models import Q

from core.actor import TENANT_AUTHOR, Actor, Identity, Trust
from core.errors import Forbidden
from core.users import UNKNOWN
from governance.models import Visibility


class Action(StrEnum):
    BROWSE = "browse"  # Find by listing, counting or searching.
    READ = "read"  # Fetch by id.
    EDIT = "edit"
    DELETE = "delete"


class Governed(Protocol):
    @property
    def visibility(self) -> str: ...
    @property
    def fleet_id(self) -> str | None: ...
    @property
    def agent_id(self) -> str | None: ...
    @property
    def user_key(self) -> UUID | None: ...


@dataclass(frozen=True, slots=True)
class Grant:
    """A named right over the rows whose columns equal `where`."""

    rule: str
    where: dict[str, object]

    def covers(self, row: Governed) -> bool:
        return all(getattr(row, column) == value for column, value in self.where.items())


@dataclass(frozen=True, slots=True)
class Users:
    """Whose rows are within reach. None among the `keys` stands for the rows of no user."""

    keys: tuple[UUID | None, ...]
    all_but: bool = False

    def covers(self, row: Governed) -> bool:
        return (row.user_key in self.keys) != self.all_but

    def condition(self) -> Q:
        listed = Q(*(("user_key", key) for key in self.keys), _connector=Q.OR)
        return ~listed if self.all_but and listed else listed


def users(actor: Actor, action: Action) -> Users:
    """What one user says must change nothing for the others, so it changes only their own."""
    changing = action in (Action.EDIT, Action.DELETE)
    if actor.user is not None:
        return Users((actor.user.key,) if changing else (actor.user.key, None))
    if actor.agent_id in (None, TENANT_AUTHOR) and actor.administers and actor.administers_users:
        return Users((), all_but=True)
    if actor.agent is not None and actor.agent.reads_all_users and not changing:
        return Users((UNKNOWN,), all_but=True)
    return Users((None,))


def for_one_user(actor: Actor) -> Actor:
    """With no reach across users: for work whose result is one user's, or everyone's."""
    agent = actor.agent and replace(actor.agent, reads_all_users=False)
    return replace(actor, agent=agent, administers_users=False)


def _grant(rule: str, visibility: Visibility, **where: str | None) -> Grant:
    return Grant(rule, {"visibility": visibility.value, **where})


def grants(actor: Actor, action: Action) -> list[Grant]:
    agent, changing = actor.agent, action in (Action.EDIT, Action.DELETE)
    if changing and actor.read_only:
        return []
    organisation = _grant("organisation_wide", Visibility.ORG)
    if agent is None:
        shared = [organisation, _grant("tenant_administrator", Visibility.TEAM)]
        if not actor.administers:
            return [] if changing else shared
        private = _grant("tenant_administrator_by_id", Visibility.AGENT)
        return shared if action is Action.BROWSE else [*shared, private]

    if agent.trust is Trust.RESTRICTED or (changing and not agent.registered):
        return []

    own_private = _grant("own_private", Visibility.AGENT, agent_id=agent.agent_id)
    if agent.trust >= (Trust.ADMIN if changing else Trust.CROSS_FLEET):
        rule = "admin_agent" if changing else "cross_fleet"
        return [own_private, organisation, _grant(rule, Visibility.TEAM)]

    at_home = [own_private, organisation, _grant("no_fleet", Visibility.TEAM, fleet_id=None)]
    if agent.fleet_id is not None:
        at_home.append(_grant("home_fleet", Visibility.TEAM, fleet_id=agent.fleet_id))
    if changing:
        # What a higher tier has corrected is that tier's word, whoever wrote it first.
        own = {"agent_id": agent.agent_id, "corrected": False}
        return [Grant("author", grant.where | own) for grant in at_home]
    return at_home


def permitted(actor: Actor, action: Action) -> Q:
    """The rows on which the actor may take `action`. An actor with no rights at all is refused."""
    return granted(actor, action) & users(actor, action).condition()


def granted(actor: Actor, action: Action) -> Q:
    """The same, for a table whose rows are never an end user's."""
    found = grants(actor, action)
    if not found:
        raise refusal(actor, action)
    return Q(*(Q(**grant.where) for grant in found), _connector=Q.OR)


def granting(actor: Actor, action: Action, row: Governed) -> Grant | None:
    if not users(actor, action).covers(row):
        return None
    return next((grant for grant in grants(actor, action) if grant.covers(row)), None)


def allows(actor: Actor, action: Action, row: Governed) -> bool:
    return granting(actor, action, row) is not None


def require(actor: Actor, action: Action, row: Governed) -> None:
    if grants(actor, action) and not users(actor, action).covers(row):
        message = "A request changes only what belongs to the end user that it names, if any."
        raise Forbidden(message, code="USER_SCOPE_FORBIDDEN")
    if not allows(actor, action, row):
        raise refusal(actor, action)


def require_unrestricted(actor: Actor) -> None:
    if actor.agent is not None and actor.agent.trust is Trust.RESTRICTED:
        raise refusal(actor, Action.READ)


def require_author(actor: Actor, fleet_id: str | None) -> Identity:
    """The agent under whose name something new is written into `fleet_id`."""
    require_unrestricted(actor)
    actor.require_may_add()
    if actor.agent is None:
        raise Forbidden(
            "Name the agent that writes this, in agent_id, or use an agent's key.",
            code="MISSING_AGENT_ID",
        )
    _require_fleet(actor.agent, fleet_id, Trust.ADMIN, "Writing to")
    return actor.agent


def require_fleet_readable(actor: Actor, fleet_id: str) -> None:
    """Asking for a fleet that one cannot read is an error, never an empty answer."""
    require_unrestricted(actor)
    if actor.agent is not None:
        _require_fleet(actor.agent, fleet_id, Trust.CROSS_FLEET, "Reading")


def reads_all_fleets(actor: Actor) -> bool:
    return actor.agent is None or actor.agent.trust >= Trust.CROSS_FLEET


def _require_fleet(agent: Identity, fleet_id: str | None, needed: Trust, doing: str) -> None:
    if fleet_id not in (None, agent.fleet_id) and agent.trust < needed:
        raise Forbidden(
            f"{doing} fleet {fleet_id!r} needs it to be the agent's home, or trust {needed:d}.",
            code="FLEET_SCOPE_FORBIDDEN",
        )


def refusal(actor: Actor, action: Action) -> Forbidden:
    agent = actor.agent
    if agent is not None and not agent.registered:
        return Forbidden(f"Agent {agent.agent_id!r} is unknown.", code="AGENT_NOT_REGISTERED")
    if agent is not None and agent.trust is Trust.RESTRICTED:
        message = f"Agent {agent.agent_id!r} has trust 0, and may neither read nor write."
    elif actor.read_only:
        return Forbidden("This credential can only read.", code="READ_ONLY_CREDENTIAL")
    elif agent is None:
        return Forbidden("This needs the tenant's admin role.", code="ADMIN_REQUIRED")
    else:
        message = (
            f"It takes trust 3 to {action} a memory that is another agent's or another fleet's, "
            "or that an administrator has corrected."
        )
    return Forbidden(message, code="AGENT_TRUST_TOO_LOW")
