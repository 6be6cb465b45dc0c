"""Which changes an actor may learn of."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet
from pydantic import WithJsonSchema

from audit.changes.keepers import keeper_of, keepers
from audit.models import Change, Effect, Kind
from core.actor import Actor
from core.errors import Invalid, NotFound
from core.schema import Input, Label, Moment
from governance import access
from memory.models import Rollback

_A_REVIEWERS = (Kind.REVIEW, Kind.RULING, Kind.SKILL)


# Spelled out, since several enumerations of the API are called Kind.
KindName = Annotated[Kind, WithJsonSchema({"type": "string", "enum": Kind.values})]


class ChangeFilter(Input):
    actor: Label | None = None
    """An agent, a person's address, or a credential such as `tenant` or `system`."""
    kind: KindName | None = None
    thing: Label | None = None
    """The id of something that it changed, or a sort of thing, such as `memory` or `skill`."""
    since: Moment | None = None
    until: Moment | None = None


def visible_changes(actor: Actor) -> QuerySet[Change]:
    """An agent sees its own, for the user that it names. A reviewer sees reviewers'."""
    if actor.is_tenant_admin:
        return Change.objects.all()
    if actor.agent is not None:
        access.require_unrestricted(actor)
        return Change.objects.filter(agent_id=actor.agent_id, user_key=actor.user_key)
    actor.as_reviewer()
    reviewed = Change.objects.filter(kind__in=_A_REVIEWERS, user_key=None)
    return reviewed | Change.objects.filter(undoes__in=reviewed.values("id"))


def list_changes(*, actor: Actor, filters: ChangeFilter) -> QuerySet[Change]:
    given = {
        "kind": filters.kind,
        "created_at__gte": filters.since,
        "created_at__lte": filters.until,
    }
    found = visible_changes(actor).filter(**{name: value for name, value in given.items() if value})
    if name := filters.actor:
        found = found.filter(
            Q(agent_id__named=name) | Q(person=name) | Q(credential=name, agent_id=None)
        )
    if filters.thing:
        found = found.filter(id__in=_effects_on(actor, filters.thing).values("change"))
    return found.order_by("-id")


def _effects_on(actor: Actor, thing: str) -> QuerySet[Effect]:
    """What only followed is left out for others, or a filter would tell what they may not see."""
    effects = (
        Effect.objects.all() if actor.is_tenant_admin else Effect.objects.filter(follows=False)
    )
    try:
        return effects.filter(thing_id=UUID(thing))
    except ValueError:
        if thing not in (sorts := [name for name, k in keepers().items() if not k.is_bookkeeping]):
            message = f"Expected an id, or one of: {', '.join(sorted(sorts))}"
            raise Invalid.field("thing", message, place="query") from None
        return effects.filter(thing=thing)


def access_change(*, actor: Actor, change_id: UUID) -> Change:
    if change := visible_changes(actor).filter(id=change_id).first():
        return change
    raise NotFound("No such change.")


def sizes(actor: Actor, changes: Sequence[Change]) -> dict[UUID, dict[str, int]]:
    """How many things of each sort they reached."""
    effects = Effect.objects.filter(change__in=changes).exclude(before=F("after"))
    effects = effects if actor.is_tenant_admin else effects.filter(follows=False)
    counted: dict[UUID, dict[str, int]] = defaultdict(dict)
    groups = effects.values_list("change", "thing").annotate(Count("thing_id", distinct=True))
    for change, thing, count in groups.order_by("thing"):
        if not keeper_of(thing).is_bookkeeping:
            counted[change][thing] = count
    return counted


def subjects(actor: Actor, changes: Sequence[Change]) -> dict[UUID, str]:
    """What each was mainly about: a rollback's agent, or else the last thing that it set."""
    listed = [name for name, keeper in keepers().items() if not keeper.is_bookkeeping]
    own = Effect.objects.filter(change__in=changes, follows=False, thing__in=listed)
    last = list(own.order_by("change", "-number").distinct("change"))
    found = {}
    for thing in {effect.thing for effect in last}:
        keeper, effects = keeper_of(thing), [each for each in last if each.thing == thing]
        rows = keeper.shown_to(actor, [each.thing_id for each in effects])
        for effect in (each for each in effects if each.thing_id in rows):
            verb = f", {effect.action.replace('_', ' ')}" if thing == "skill" else ""
            name = (
                effect.field if thing == "settings" else keeper.title(actor, rows[effect.thing_id])
            )
            found[effect.change_id] = name + verb
    rollbacks = Rollback.objects.filter(id__in=[each.undoes or each.id for each in changes])
    agents = dict(rollbacks.values_list("id", "agent_id"))
    for change in (each for each in changes if (each.undoes or each.id) in agents):
        found[change.id] = (
            "the rollback of " * bool(change.undoes) + agents[change.undoes or change.id]
        )
    return found
