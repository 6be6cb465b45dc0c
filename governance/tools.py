"""MCP tools for keystones, and how a tool finds the agent that it acts as."""

from typing import Annotated, Literal

from core.actor import Actor
from core.errors import BadRequest
from core.schema import ForUser, Input, Label, Model, Name, Output, Text, UserId
from core.tools import Arguments, Call, tool
from governance import keystones
from governance.api.keystones import KeystoneDocument, rules_in_force
from governance.identity import act_as
from tenants.limits import Rate

# What clients of Caura send when nobody has chosen a name.
_NO_NAME = "mcp-agent"


class AgentArguments(Arguments):
    agent_id: Name | None = None
    """Your name. Leave it out if you have an agent's key, which decides it."""

    def actor(self, call: Call) -> Actor:
        if call.actor.agent is not None:
            return call.actor
        if self.agent_id in (None, _NO_NAME):
            raise BadRequest(
                "With a tenant's key, give the name of an agent in agent_id.",
                code="MISSING_AGENT_ID",
            )
        return act_as(call.actor, self.agent_id)

    def into(self, model: type[Model], *used_up: str, **implied: object) -> Model:
        return super().into(model, "agent_id", *used_up, **implied)


class UserArguments(AgentArguments, ForUser):
    user_id: UserId | None = None
    """The end user that this is for, unless the connection names one."""

    def into(self, model: type[Model], *used_up: str, **implied: object) -> Model:
        return super().into(model, "user_id", *used_up, **implied)


class Audience(AgentArguments):
    fleet_id: Name | None = None
    """Your home fleet if left out."""


class Rules(Output):
    count: int
    truncated: bool
    rules: list[KeystoneDocument]


@tool("reads", Rate.READ)
def caura_keystones(call: Call, given: Audience) -> Rules:
    """The mandatory rules for you and your fleet. Read them once, as a session begins."""
    rules, truncated = rules_in_force(given.actor(call), given.fleet_id or call.fleet_id, None)
    return Rules(count=len(rules), truncated=truncated, rules=rules)


class ShortRule(Output):
    title: str
    content: str
    threats: list[str]


class ShortRules(Output):
    rules: list[ShortRule]
    truncated: bool


@tool("reads", Rate.READ)
def read_keystones(call: Call, given: Arguments) -> ShortRules:
    """The rules that bind you, weightiest first. Read them once, as a session begins."""
    rules, truncated = rules_in_force(call.actor, call.fleet_id, None)
    return ShortRules(rules=[ShortRule.model_validate(r.data) for r in rules], truncated=truncated)


class RuleChange(Arguments):
    op: Literal["set", "delete"]
    doc_id: keystones.Slug
    title: Annotated[str, Text(300)] | None = None
    content: Annotated[str, Text(10_000)] | None = None
    scope: Literal["tenant", "fleet", "agent"] | None = None
    """`fleet` takes fleet_id, and `agent` takes agent_id too."""
    weight: Literal["low", "med", "high"] | None = None
    fleet_id: Name | None = None
    agent_id: Name | None = None
    """The agent that the rule is for."""
    author_user_id: Label | None = None
    caller_agent_id: Name | None = None
    """With a tenant's key, the agent whose rights apply."""


class _OneRule(Input):
    doc_id: str


class RuleChanged(Output):
    ok: Literal[True] = True
    action: Literal["set", "delete"]
    doc_id: str


@tool("destroys", Rate.WRITE)
def caura_keystones_set(call: Call, given: RuleChange) -> RuleChanged:
    """Set or delete a mandatory rule. `set` needs title, content, scope and weight. A rule for
    anyone but yourself takes trust 2."""
    actor = call.actor if call.actor.agent else act_as(call.actor, given.caller_agent_id)
    if given.op == "set":
        keystones.set_keystone(actor=actor, rule=given.into(keystones.Rule, "caller_agent_id"))
    else:
        doc_id = given.into(_OneRule, "caller_agent_id").doc_id
        keystones.delete_keystone(actor=actor, doc_id=doc_id)
    return RuleChanged(action=given.op, doc_id=given.doc_id)
