"""Makes changes of what 0.1.0 stored, which had no journal, so that it can be undone like any.

A migration and an import both run this, so it takes its models from `apps`. Each step finds what
is left to do, and an import may bring the rest later.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from django.apps.registry import Apps
from django.db.models import Exists, OuterRef, Q
from pydantic_core import to_jsonable_python

from audit.models import Kind
from core.actor import DELETED
from core.ids import new_id
from memory.models.memory import IN_NO_CHANGE
from memory.writing.deriving import SOURCES
from memory.writing.revising import EXPIRY
from memory.writing.superseding import SUPERSEDING
from memory.writing.wording import reworded

_PLAIN = (
    "status",
    "visibility",
    "weight",
    "pinned",
    "ts_valid_start",
    "ts_valid_end",
    "expires_at",
)
_KINDS = {"update": Kind.EDIT, "delete": Kind.DELETE, "status_update": Kind.STATUS}
_KINDS |= {"supersede": Kind.WRITE, "expire": Kind.EXPIRY, "reject": Kind.REVIEW}
_ARCHIVING = {"merged": "merge", "consolidated": "consolidate", "overruled": "resolve"}

ADOPTERS: list[Callable[["Adoption"], None]] = []
"""The steps of higher apps, which add them in `apps.py`."""


class Adoption:
    def __init__(self, apps: Apps) -> None:
        self.apps = apps
        self.changes, self.effects = self.rows("audit.Change"), self.rows("audit.Effect")

    def rows(self, label: str) -> Any:
        return self.apps.get_model(label)._default_manager

    def unadopted(self, label: str, thing: str, field: str, key: str = "id") -> Any:
        effects = self.effects.filter(thing=thing, field=field, thing_id=OuterRef(key))
        return self.rows(label).filter(~Exists(effects)).order_by("pk")

    def change(self, kind: Kind, at: datetime, agent_id: str | None, **fields: Any) -> Any:
        is_the_servers = kind in (Kind.UPKEEP, Kind.EXPIRY, Kind.RULING)
        credential = "agent" if agent_id else "system" if is_the_servers else "tenant"
        fields = {"id": new_id(at), "credential": credential} | fields
        return self.changes.model(kind=kind, created_at=at, agent_id=agent_id, **fields)

    def effect(
        self, change: Any, thing: str, id: Any, field: str, *values: Any, **more: Any
    ) -> Any:
        before, after = to_jsonable_python(values)
        more = {"action": change.kind, "created_at": change.created_at} | more
        where = {"change_id": change.id, "thing": thing, "thing_id": id, "field": field}
        return self.effects.model(**where, before=before, after=after, **more)

    def brought_back(self, change: Any, *place: Any, now: Any, gone: Any) -> None:
        """0.1.0 kept only the rollback's step. Before it, the agent had taken the thing away."""
        agent_id = self.rows("memory.Rollback").get(id=change.id).agent_id
        (own := self.change(Kind.WRITE, change.created_at, agent_id)).save()
        (taking := self.effect(own, *place, now, gone)).save()
        self.effect(change, *place, gone, now, lifts=[taking.id]).save()

    def withdrawn(self, label: str, thing: str, author: str, key: str = "id", **where: Any) -> None:
        """Each stays so while any rollback that covers it stands."""
        if not (
            standing := list(self.rows("memory.Rollback").filter(undone_at=None).order_by("id"))
        ):
            return
        changes = self.changes.in_bulk([rollback.id for rollback in standing])
        rows = self.unadopted(label, thing, "withdrawn_by", key).filter(
            withdrawn_by__in=changes, **where
        )
        at = "outcome__created_at" if "__" in author else "created_at"
        made = []
        for id, first, agent_id, written in rows.values_list(key, "withdrawn_by", author, at):
            made.append(self.effect(changes[first], thing, id, "withdrawn_by", None, first))
            made += (
                self.effect(changes[later.id], thing, id, "withdrawn_by", first, first)
                for later in standing
                if later.id > first and agent_id in (later.agent_id, later.agent_id + DELETED)
                if later.since <= written
            )
        self.effects.bulk_create(made, batch_size=2000)


def adopt(apps: Apps) -> None:
    for step in [_rollbacks, _runs, _versions, _withdrawals, _links, _rulings, *ADOPTERS]:
        step(Adoption(apps))


def _rollbacks(it: Adoption) -> None:
    for rollback in it.rows("memory.Rollback").exclude(id__in=it.changes.values("id")):
        at, own = rollback.created_at, {"id": rollback.id, "undone_at": rollback.undone_at}
        (change := it.change(Kind.ROLLBACK, at, None, **own)).save()
        it.effect(change, "rollback", rollback.id, "standing", False, True).save()
        for id, hold in {} if rollback.undone_at else rollback.lifted_holds.items():
            it.effect(change, "memory", id, "hold", hold, None).save()


def _runs(it: Adoption) -> None:
    runs = it.rows("memory.UpkeepRun").filter(dry_run=False).exclude(changes=[])
    for run in runs.exclude(id__in=it.changes.values("id")):
        it.change(
            Kind.CLEANUP, run.started_at, run.agent_id, id=run.id, undone_at=run.undone_at
        ).save()


def _versions(it: Adoption) -> None:
    versions = it.rows("memory.Version")
    memories = it.rows("memory.Memory").filter(
        id__in=versions.filter(IN_NO_CHANGE).values("memory")
    )
    ids = iter(list(memories.order_by("id").values_list("id", flat=True)))
    while batch := list(islice(ids, 200)):
        made = [
            row
            for memory in memories.filter(id__in=batch).prefetch_related("versions")
            for row in _steps_of(it, memory)
        ]
        it.changes.bulk_create(row for row in made if isinstance(row, it.changes.model))
        it.effects.bulk_create(row for row in made if isinstance(row, it.effects.model))
        versions.bulk_update(
            [row for row in made if isinstance(row, versions.model)], ["change_id"]
        )


def _steps_of(it: Adoption, memory: Any) -> Iterator[Any]:
    states = {state.version: state for state in [*memory.versions.all(), memory]}
    for number, before in sorted(states.items()):
        after = states.get(number + 1)
        if after is None or before.change_id or (action := before.replaced_through) == "evolve":
            continue
        at, kind = before.replaced_at, _KINDS.get(action, Kind.UPKEEP)
        if (change := _larger_change(it, before)) is None:
            yield (change := it.change(kind, at, before.replaced_by))
        before.change_id = change.id
        yield before
        if change.kind == Kind.ROLLBACK and change.undone_at:
            # A rollback and its undoing cancel out.
            continue
        why = {"action": action, "created_at": at}
        why["follows"] = action in ("follow", "adjudicate") and change.kind != Kind.CLEANUP
        is_due = action == "expire" and before.expires_at is not None and before.expires_at <= at
        why["cause"] = SOURCES if action == "follow" else EXPIRY if is_due else None
        values: dict[str, Any] = dict.fromkeys(reworded(before, after), (number, number + 1))
        values |= {
            n: (old, new)
            for n in _PLAIN
            if (old := getattr(before, n)) != (new := getattr(after, n))
        }
        if memory.hold and memory.hold["since_version"] == number + 1:
            values["hold"] = (None, memory.hold)
        for field, pair in values.items():
            yield it.effect(change, "memory", memory.id, field, *pair, **why)


def _larger_change(it: Adoption, version: Any) -> Any:
    if version.rollback_id:
        return it.changes.get(id=version.rollback_id)
    if version.replaced_through != "adjudicate":
        return None
    at = version.replaced_at
    runs = it.rows("memory.UpkeepRun").filter(started_at__lte=at, completed_at__gte=at)
    runs = runs.filter(changes__contains=[{"memory_id": str(version.memory_id)}], dry_run=False)
    return it.changes.filter(id__in=runs.values("id")).first()


def _withdrawals(it: Adoption) -> None:
    it.withdrawn("memory.Memory", "memory", "agent_id", parent=None)
    it.withdrawn("memory.Evidence", "evidence", "agent_id")
    it.withdrawn("memory.Description", "entity", "agent_id")
    it.withdrawn("memory.EntityRelation", "relation", "agent_id")
    it.withdrawn("governance.Keystone", "keystone", "set_by", "uid")


def _nearest(it: Adoption, memory_id: Any, actions: Any, at: datetime) -> Any:
    """The effects of the step that was made with a link or a ruling."""
    steps = it.effects.filter(thing_id=memory_id, action__in=actions, cause=None)
    times = steps.values_list("created_at", flat=True)
    return steps.filter(created_at=min(times, key=lambda time: abs(time - at), default=at))


def _links(it: Adoption) -> None:
    links = it.unadopted("memory.Link", "link", "standing")
    for link in links.filter(Q(rollback__isnull=False) | Q(retracted_by__isnull=False)):
        stands = link.retracted_at is None
        if (change := it.changes.filter(id=link.rollback_id).first()) and stands:
            it.brought_back(change, "link", link.id, "standing", now=True, gone=False)
            continue
        change = change or it.change(
            Kind.LINK, link.retracted_at or link.created_at, link.retracted_by
        )
        change.save()
        it.effect(change, "link", link.id, "standing", not stands, stands).save()
    for link in links.filter(relation="supersedes"):
        step, cause = (
            _nearest(it, link.target_id, SUPERSEDING, link.created_at),
            str(link.source_id),
        )
        if first := step.first():
            step.update(cause=cause)
            it.effect(first.change, "link", link.id, "standing", False, True, cause=cause).save()
        revived = it.effects.filter(thing_id=link.target_id, action="roll_back", before="outdated")
        if link.retracted_at and (by := revived.filter(change__undone_at=None).last()):
            it.effect(by.change, "link", link.id, "standing", True, False).save()


def _rulings(it: Adoption) -> None:
    for ruling in it.unadopted("memory.Ruling", "ruling", "standing"):
        change = it.changes.filter(id=ruling.run_id).first()
        if change is None:
            own = {"id": ruling.id, "undone_at": ruling.ended_at}
            (change := it.change(Kind.RULING, ruling.created_at, ruling.decided_by, **own)).save()
        it.effect(change, "ruling", ruling.id, "standing", False, True, cause=str(ruling.id)).save()
        earlier = set()
        for effects in _effects_of(it, ruling, change):
            earlier |= set(effects.values_list("change", flat=True))
            effects.update(change=change, cause=str(ruling.id))
        it.changes.filter(id__in=earlier, effects=None).delete()
        if ruling.outcome == "conflict":
            _settle_conflict(it, ruling, change)


def _effects_of(it: Adoption, ruling: Any, change: Any) -> Iterator[Any]:
    pair = it.rows("memory.Link").filter(source=ruling.other_id, target=ruling.memory_id)
    if ruling.outcome == "replaced":
        things = [ruling.memory_id, *pair.values_list("id", flat=True)]
        yield it.effects.filter(cause=str(ruling.other_id), thing_id__in=things)
    elif ruling.outcome in _ARCHIVING:
        yield _nearest(it, ruling.memory_id, [_ARCHIVING[ruling.outcome]], ruling.created_at)
    elif ruling.outcome == "conflict":
        for id in (ruling.memory_id, ruling.other_id):
            yield _nearest(it, id, ["contradict"], ruling.created_at)
        for link in pair.filter(relation="contradicts", retracted_at=None).exclude(origin="agent"):
            it.effect(change, "link", link.id, "standing", False, True, cause=str(ruling.id)).save()
    is_new = not it.effects.filter(thing_id=ruling.other_id, field="status").exists()
    if ruling.outcome == "consolidated" and is_new:
        it.effect(change, "memory", ruling.other_id, "status", "deleted", "active").save()


def _settle_conflict(it: Adoption, ruling: Any, change: Any) -> None:
    """One that stands is a reason for each side's status, and one that has ended is none."""
    for side in (ruling.memory, ruling.other):
        same = (change, "memory", side.id, "status", side.status, side.status)
        own = it.effects.filter(thing_id=side.id, cause=str(ruling.id)).values_list("id", flat=True)
        if ruling.ended_at and own:
            it.effect(*same, action="lapse", lifts=list(own)).save()
        elif not ruling.ended_at and not own and side.status == "conflicted":
            it.effect(*same, action="contradict", cause=str(ruling.id)).save()
