"""Entities and relations that are made by hand."""

from typing import Annotated, Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from pydantic import AfterValidator

from audit import services as audit
from core.actor import Actor
from core.errors import Forbidden, Invalid
from core.schema import Fraction, Input, JsonObject, Label, Name, Text, json_object
from governance import access
from governance.metering import meter_for
from governance.models import Visibility
from governance.screening import Screen, suspect_content, threats_in
from governance.users import enrol_users
from knowledge.entities.summaries import summaries
from memory.mentions.names import name_id, require_plain
from memory.mentions.placements import current_id, hold_still
from memory.mentions.selectors import Evidence
from memory.models import Description, EntityRelation
from memory.selectors import access_memory
from memory.writing.judging import reasons_to_hold
from tenants.limits import Meter, require_quota

TypeName = Annotated[str, Text(50), AfterValidator(lambda name: "_".join(name.lower().split()))]


class _Scoped(Input):
    fleet_id: Name | None = None
    """The agent's home if left out."""
    visibility: Visibility = Visibility.TEAM


class EntityStatement(_Scoped):
    entity_type: TypeName
    canonical_name: Label
    attributes: JsonObject | None = None
    """Merged into those it has, at the top level. Null removes one."""


class RelationStatement(_Scoped):
    from_entity_id: UUID
    relation_type: TypeName
    to_entity_id: UUID
    weight: Fraction = 1.0
    evidence_memory_id: UUID | None = None
    """The relation then shows only to those who may read this memory, and only while it holds."""


@transaction.atomic
def upsert_entity(*, actor: Actor, statement: EntityStatement) -> UUID:
    """It goes the same way whether or not the name is known from what the actor cannot read."""
    scope = _scope(actor, statement)
    require_plain("entity_type", statement.entity_type)
    screen = Screen("write")
    text = screen.fields(
        {"title": statement.canonical_name, "metadata": statement.attributes or {}}
    )
    if threats := threats_in(text):
        raise suspect_content(threats)
    name, attributes = text["title"].strip(), text["metadata"]
    if "«" in name:
        # All such names would be one entity.
        raise Invalid.field("canonical_name", "Holds a value that is masked when it is stored")

    hold_still()
    evidence, own_id = Evidence(access.for_one_user(actor)), name_id(name)
    # Jordan the person and Jordan the place are two, once someone has said which is which.
    namesakes = evidence.descriptions.filter(name_id=own_id, entity_id=current_id(own_id))
    if namesakes.exists() and not namesakes.filter(entity_type=statement.entity_type).exists():
        own_id = name_id(name, statement.entity_type)
    entity_id = current_id(own_id)
    for known in summaries(evidence, [entity_id]):
        try:
            json_object({k: v for k, v in (known.attributes | attributes).items() if v is not None})
        except ValueError as error:
            raise Invalid.field("attributes", f"{error}, once merged") from None

    said = scope | {"name_id": own_id, "name": name, "entity_type": statement.entity_type}
    said |= {"attributes": attributes}
    if not _is_last_word(evidence.descriptions.filter(entity_id=entity_id), said):
        Description.objects.create(entity_id=entity_id, **said)
        _record(actor, "entity", entity_id, scope, redactions=dict(screen.masked))
    return entity_id


@transaction.atomic
def upsert_relation(*, actor: Actor, statement: RelationStatement) -> EntityRelation:
    scope = _scope(actor, statement)
    require_plain("relation_type", statement.relation_type)
    hold_still()
    evidence = Evidence(actor)
    source, target = map(evidence.access, (statement.from_entity_id, statement.to_entity_id))
    if source == target:
        raise Invalid.field("to_entity_id", "An entity cannot be related to itself")
    cited = statement.evidence_memory_id and access_memory(actor, statement.evidence_memory_id)

    triple = {"source_id": source, "relation_type": statement.relation_type, "target_id": target}
    said = scope | {"weight": statement.weight, "evidence_id": cited.whole_id if cited else None}
    relation = EntityRelation(
        **triple,
        **said,
        source_name_id=statement.from_entity_id,
        target_name_id=statement.to_entity_id,
    )
    if not _is_last_word(evidence.relations.filter(content_digest=None, **triple), said):
        relation.save()
        _record(actor, "relation", relation.triple_id, scope, source_id=source, target_id=target)
    return relation


def _scope(actor: Actor, statement: _Scoped) -> dict[str, Any]:
    fleet_id = statement.fleet_id
    if actor.agent is None:
        actor.require_tenant_admin(even_for_a_user=True)
        actor.require_may_add()
        if statement.visibility == Visibility.AGENT:
            raise Invalid.field("visibility", "Only an agent can keep something private")
    else:
        author = access.require_author(actor, fleet_id)
        if not author.registered:
            raise access.refusal(actor, access.Action.EDIT)
        fleet_id = fleet_id or author.fleet_id
    if reasons_to_hold(actor, statement.visibility, []):
        raise Forbidden(
            "What this agent shares so widely waits for review, and only a memory can.",
            code="AGENT_TRUST_TOO_LOW",
        )
    require_quota(Meter.WRITES)
    enrol_users([actor.user])
    whose = {"agent_id": actor.agent_id, "fleet_id": fleet_id, "user_key": actor.user_key}
    return whose | {"visibility": statement.visibility}


def _is_last_word(rows: QuerySet[Any], said: dict[str, Any]) -> bool:
    return rows.filter(id__in=rows.order_by("-id").values("id")[:1], **said).exists()


def _record(actor: Actor, kind: str, id: UUID, scope: dict[str, Any], **detail: Any) -> None:
    shown = {name: scope[name] for name in ("fleet_id", "visibility")}
    audit.record(actor, "upsert", kind, id, **shown, **detail)
    meter_for(actor, Meter.WRITES)
