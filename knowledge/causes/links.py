"""Stating, listing and retracting links."""

from typing import Annotated, Any
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic import AliasChoices, Field, field_validator

from audit.models import Kind
from core.actor import Actor, Trust
from core.errors import Conflict, Forbidden, Invalid, NotFound
from core.schema import Fraction, Input, Label, Text
from governance import access
from governance.screening import Screen, suspect_content, threats_in
from memory.models import LINEAGE, Link, Memory, Origin, Relation
from memory.relations import INVERSES
from memory.selectors import access_memory, lock_memories, visible
from memory.writing import deriving
from memory.writing.judging import WIDTH, reasons_to_hold
from memory.writing.keeper import link_event
from memory.writing.revising import Revision, revision
from memory.writing.superseding import supersede

Reason = Annotated[str, Text(1000)]


class Statement(Input):
    source_id: UUID = Field(validation_alias=AliasChoices("source_id", "source_bead_id"))
    relation: Label = Field(validation_alias=AliasChoices("relation", "relationship"))
    """Reads as "source RELATION target"."""
    target_id: UUID = Field(validation_alias=AliasChoices("target_id", "target_bead_id"))
    reason: Reason | None = Field(None, validation_alias=AliasChoices("reason", "reason_text"))
    confidence: Fraction = 1.0

    @field_validator("relation")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in (known := [*Relation.values, *INVERSES]):
            raise ValueError(f"Expected one of: {', '.join(known)}")
        return name


def add_link(*, actor: Actor, statement: Statement) -> Link:
    if actor.agent is None:
        actor.require_tenant_admin(even_for_a_user=True)
    elif not access.require_author(actor, None).registered:
        raise access.refusal(actor, access.Action.EDIT)
    reason = checked_reason(statement.reason)
    with revision(actor, Kind.LINK) as pending:
        ends = lock_memories(actor, [statement.source_id, statement.target_id])
        return state_link(pending, ends, statement.model_copy(update={"reason": reason}))


def checked_reason(reason: str | None) -> str | None:
    """A link has no review queue to wait in, so a suspect reason is refused."""
    fields = Screen("write").fields({"reason": reason})
    if threats := threats_in(fields):
        raise suspect_content(threats)
    return str(fields["reason"]) if reason else None


def state_link(pending: Revision, locked: dict[UUID, Memory], statement: Statement) -> Link:
    """Its reason has been checked. A refusal leaves nothing behind."""
    actor, ids = pending.actor, [statement.source_id, statement.target_id]
    if not locked.keys() >= set(ids):
        raise NotFound("No such memory.")
    source, target = (locked[id] for id in (ids[::-1] if statement.relation in INVERSES else ids))
    relation = INVERSES.get(statement.relation) or Relation(statement.relation)
    if source == target:
        raise Invalid.field("target_id", "A memory cannot be linked to itself")
    _require_own(actor, source, target)

    ends: dict[str, Any] = {"source": source, "relation": relation, "target": target}
    known = Link.objects.filter(**ends).first()
    if known and known.retracted_at is None and known.origin == Origin.AGENT:
        is_repeat = (known.confidence, known.reason) == (statement.confidence, statement.reason)
        if is_repeat or relation in LINEAGE or known.agent_id != actor.agent_id:
            return known
    elif known and known.retracted_at and relation not in LINEAGE:
        # An agent that drops a guess decides nothing for others. The tenant does.
        is_binding = known.origin == Origin.AGENT or known.retracted_by is None
        if is_binding:
            _require_may_overrule(actor, known.retracted_by)
    if relation in LINEAGE:
        _apply_lineage(pending, source, relation, target)

    narrowest = min(source.visibility, target.visibility, key=WIDTH.__getitem__)
    fields = {
        "origin": Origin.AGENT,
        "confidence": statement.confidence,
        # Where this agent's words would wait for review, none may travel in a link.
        "reason": None if reasons_to_hold(actor, narrowest, []) else statement.reason,
        "agent_id": actor.agent_id,
        "created_at": pending.now,
        **dict.fromkeys(["retracted_at", "retracted_by", "rollback"]),
    }
    link, _ = Link.objects.update_or_create(**ends, defaults=fields)
    pending.note(link_event("create", link))
    return link


def _require_own(actor: Actor, source: Memory, target: Memory) -> None:
    """A link is the end user's whose memory it touches, and otherwise is shown to all users."""
    user_key = deriving.one_user([source, target])
    if not access.users(actor, access.Action.EDIT).covers(Memory(user_key=user_key)):
        message = "A request links only what belongs to the end user that it names, if any."
        raise Forbidden(message, code="USER_SCOPE_FORBIDDEN")


def _apply_lineage(pending: Revision, source: Memory, relation: Relation, target: Memory) -> None:
    if pending.actor.agent_id not in (None, source.agent_id):
        raise Forbidden(f"Only a memory's author can say what it {relation.label.lower()}.")
    access.require(pending.actor, access.Action.EDIT, source)
    if relation is Relation.SUPERSEDES:
        if source.hold is not None:
            raise Conflict("A memory that waits for review cannot supersede another yet.")
        if WIDTH[deriving.widest_visibility(target, [source])] < WIDTH[target.visibility]:
            raise Conflict(
                "Some readers of the old memory may not read the new, and would be left with "
                "neither. Share the new one as widely first."
            )
        supersede(pending, old=target, new=source)
        return
    if WIDTH[source.visibility] > WIDTH[widest := deriving.widest_visibility(source, [target])]:
        raise Conflict(f"What is derived from that memory can be no wider than {widest}.")
    if target.user_key not in (None, source.user_key):
        raise Conflict("What is derived from an end user's memory must be theirs.")
    deriving.trace_fleets(source, target)
    if target.agent_trust < source.agent_trust:
        pending.amend(source, "distrust", {"agent_trust": target.agent_trust})


def _require_may_overrule(actor: Actor, other: str | None) -> None:
    agent = actor.agent
    if (
        agent is not None
        and agent.agent_id != other
        and (other is None or agent.trust < Trust.ADMIN)
    ):
        raise Forbidden("Someone else has decided on this link.", code="AGENT_TRUST_TOO_LOW")


def standing_links(actor: Actor, action: access.Action = access.Action.BROWSE) -> QuerySet[Link]:
    seen = Memory.objects.filter(visible(actor, action))
    return Link.objects.filter(retracted_at=None, source__in=seen, target__in=seen)


def links_of(*, actor: Actor, memory_id: UUID | None) -> QuerySet[Link]:
    """Oldest first."""
    links = standing_links(actor).order_by("id")
    if memory_id is None:
        return links
    memory = access_memory(actor, memory_id)
    whole = memory.whole_id
    return links.filter(Q(source=whole) | Q(target=whole))


def retract_link(*, actor: Actor, link_id: UUID) -> None:
    if actor.agent is None:
        actor.require_tenant_admin(even_for_a_user=True)
    with revision(actor, Kind.LINK) as pending:
        found = standing_links(actor, access.Action.READ).filter(id=link_id)
        if (link := found.select_for_update(of=["self"]).first()) is None:
            raise NotFound("No such link.")
        if link.relation == Relation.SUPERSEDES:
            raise Conflict("To undo this, set the outdated memory's status to active.")
        if link.relation == Relation.DERIVED_FROM:
            raise Conflict("A memory stays tied to its sources. Delete the memory instead.")
        if not actor.is_tenant_admin:
            _require_own(actor, link.source, link.target)
        _require_may_overrule(actor, link.agent_id)
        link.retracted_by = actor.agent_id
        pending.set(link, "retract", {"standing": False})
