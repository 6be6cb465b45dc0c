"""Keystones: rules that an agent must be given whole, instead of having to search for them."""

from typing import Annotated, Literal, Self

from django.db.models import Q, QuerySet
from pydantic import model_validator

from audit import services as audit
from audit.changes.journal import Journal, journal
from audit.models import Kind
from core.actor import Actor, Trust
from core.errors import Forbidden, NotFound
from core.patterns import Matching
from core.schema import Input, Label, Name, Text
from fleetlore_common.redaction.spans import CONTACT_DETAILS
from governance import access
from governance.models import Keystone
from governance.policy import governance_settings
from governance.screening import Purpose, Screen, suspect_content, threats_in

MOST_RULES = 50
WEIGHTS = {"low": 25, "med": 50, "high": 100}
_TENANT_TIER = Trust.ADMIN + 1

Slug = Annotated[
    str,
    Matching(
        r"^[a-z0-9][a-z0-9._-]{0,99}$",
        "It takes up to 100 lower-case letters, digits, dots, underscores and hyphens, "
        "and begins with a letter or a digit",
    ),
]


class Rule(Input):
    doc_id: Slug
    title: Annotated[str, Text(300)]
    content: Annotated[str, Text(10_000)]
    scope: Literal["tenant", "fleet", "agent"]
    weight: Literal["low", "med", "high"]
    fleet_id: Name | None = None
    """The fleet that the rule is for. An agent's own rule holds in whatever fleet it is."""
    agent_id: Name | None = None
    """The agent that the rule is for. To act as an agent with a tenant key, send `X-Agent-ID`."""
    author_user_id: Label | None = None

    @model_validator(mode="after")
    def _names_its_audience(self) -> Self:
        has_fleet, has_agent = self.fleet_id is not None, self.agent_id is not None
        is_named = {
            "tenant": not has_fleet and not has_agent,
            "fleet": has_fleet and not has_agent,
            "agent": has_agent,
        }
        if not is_named[self.scope]:
            raise ValueError(
                "scope tenant takes neither id, fleet takes fleet_id, and agent takes agent_id"
            )
        return self


def _in_force() -> QuerySet[Keystone]:
    standing = Keystone.objects.filter(withdrawn_by=None)
    latest = standing.order_by("doc_id", "-number").distinct("doc_id")
    return Keystone.objects.filter(number__in=latest.values("number"), is_deletion=False)


def all_rules(*, actor: Actor) -> QuerySet[Keystone]:
    actor.require_tenant_admin()
    return _in_force().order_by("-weight", "doc_id")


def rules_for(*, actor: Actor, fleet_id: str | None, agent_id: str | None) -> QuerySet[Keystone]:
    """The tenant's, the fleet's and the agent's rules, for an agent its own.

    The highest tier's come first, so that no agent can crowd them out of a list that is cut.
    """
    access.require_unrestricted(actor)
    if actor.agent is not None:
        fleet_id = fleet_id or actor.agent.fleet_id
        agent_id = agent_id or actor.agent.agent_id
    applies = Q(scope="tenant")
    if fleet_id is not None:
        access.require_fleet_readable(actor, fleet_id)
        applies |= Q(scope="fleet", fleet_id=fleet_id)
    if agent_id is not None:
        applies |= Q(scope="agent", agent_id=agent_id)
    return _in_force().filter(applies).order_by("-tier", "-weight", "doc_id")


def screen_for(purpose: Purpose, *, set_by: str | None) -> Screen:
    """An administrator who writes whom to call means every agent to know it."""
    policy = governance_settings.current().pii
    return Screen(purpose, policy if set_by else policy.leaving(CONTACT_DETAILS))


def set_keystone(*, actor: Actor, rule: Rule) -> Keystone:
    actor.require_may_add()
    given = rule.model_dump(include=set(Rule.model_fields) - {"doc_id"})
    fields = screen_for("write", set_by=actor.agent_id).fields(given)
    fields |= {"doc_id": rule.doc_id, "weight": WEIGHTS[rule.weight]}
    keystone = Keystone(**fields, threats=threats_in(fields), set_by=actor.agent_id)
    _require_right(actor, keystone)
    # A rule cannot wait unseen in a queue, as a memory does, and be mandatory.
    policy = governance_settings.current().poisoning
    if keystone.threats and policy.action == "hold":
        raise suspect_content(keystone.threats)
    for_others = rule.scope == "tenant" or (
        policy.wide_from == "scope_team" and rule.agent_id != actor.agent_id
    )
    if for_others and _tier(actor) < policy.hold_below_trust:
        message = f"This tenant takes wide rules from trust {policy.hold_below_trust} only."
        raise Forbidden(message, code="AGENT_TRUST_TOO_LOW")

    with journal(actor, Kind.KEYSTONE) as pending:
        if previous := _in_force().filter(doc_id=rule.doc_id).first():
            _require_right(actor, previous)
            keystone.id, keystone.created_at = previous.id, previous.created_at
        keystone.tier = _tier(actor)
        _add(pending, keystone)
        detail = {name: fields[name] for name in ("scope", "fleet_id", "agent_id", "weight")}
        pending.note(
            audit.Event("update" if previous else "create", "keystone", keystone.id, detail)
        )
    return keystone


def delete_keystone(*, actor: Actor, doc_id: str) -> None:
    access.require_unrestricted(actor)
    with journal(actor, Kind.KEYSTONE) as pending:
        if (keystone := _in_force().filter(doc_id=doc_id).first()) is None:
            raise NotFound("No such keystone.")
        _require_right(actor, keystone)
        _add(pending, Keystone(doc_id=doc_id, is_deletion=True, set_by=actor.agent_id))
        pending.note(audit.Event("delete", "keystone", keystone.id))


def _add(pending: Journal, wording: Keystone) -> None:
    wording.save()
    pending.made(wording, "create", {"withdrawn_by": str(pending.entry.id)})


def _tier(actor: Actor) -> int:
    return _TENANT_TIER if actor.agent is None else actor.agent.trust


def _require_right(actor: Actor, keystone: Keystone) -> None:
    actor.require_no_user("A keystone holds for all users")
    agent = actor.agent
    if agent is None:
        actor.require_tenant_admin()
        return
    if not agent.registered:
        raise Forbidden(f"Agent {agent.agent_id!r} is unknown.", code="AGENT_NOT_REGISTERED")
    for_itself = keystone.agent_id == agent.agent_id
    needed = max(Trust.STANDARD if for_itself else Trust.CROSS_FLEET, keystone.tier)
    if agent.trust < needed:
        who = "the tenant's own key" if needed == _TENANT_TIER else f"trust {needed:d}"
        raise Forbidden(f"This keystone needs {who}.", code="AGENT_TRUST_TOO_LOW")
