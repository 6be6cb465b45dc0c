"""Records a change's effects as they are made, in the transaction that makes them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from audit import services as audit
from audit.changes import history
from audit.changes.keepers import STANDING, Fields, Keeper, keeper_of
from audit.models import Change, Effect, Kind
from core.actor import Actor
from core.locks import Lock

ONE_AT_A_TIME = Lock.of_table("audit_change")
"""Whatever changes stored things takes this first: after the tenant's row, before any other."""


@dataclass
class Watch:
    is_preview: bool = False
    is_confirmed: bool = False
    changes: dict[UUID, Change] = field(default_factory=dict)


_joined = ContextVar[Change | None]("the change that several transactions make", default=None)
watched = ContextVar[Watch | None]("who wants to know which changes are made", default=None)


def new_change(actor: Actor, kind: Kind, **fields: Any) -> Change:
    who = {"credential": actor.credential, "agent_id": actor.agent_id, "person": actor.person}
    return Change(kind=kind, user_key=actor.user_key, **who, **fields)


@contextmanager
def as_one(change: Change) -> Iterator[Change]:
    """All that is done inside is this one change, unless it is a part of a larger one already."""
    token = _joined.set(change := _joined.get() or change)
    try:
        yield change
    finally:
        _joined.reset(token)


def is_preview() -> bool:
    return bool((watch := watched.get()) and watch.is_preview)


class Journal:
    """The change is stored only if it has an effect."""

    def __init__(self, actor: Actor, kind: Kind) -> None:
        self.actor = actor
        self.now = timezone.now()
        self.entry = _joined.get() or new_change(actor, kind)
        self.touched: defaultdict[str, set[UUID]] = defaultdict(set)
        """By thing, the rows that have changed since those that follow them were last asked."""
        self._effects: list[Effect] = []
        self._events: list[audit.Event] = []
        self._is_alone = False

    def go_alone(self) -> None:
        if not self._is_alone:
            ONE_AT_A_TIME.take()
            self._is_alone = True

    def note(self, *events: audit.Event) -> None:
        self._events += events

    def set(
        self, row: Model, action: str, fields: Fields, *, by: Keeper[Any] | None = None, **why: Any
    ) -> None:
        """Writes and records. A value that it has already is recorded too, as one more reason.

        `why` may give the effects' `cause` and `follows`.
        """
        keeper = by or keeper_of(row)
        before = {name: keeper.noted(row, name) for name in fields}
        if new := {
            name: value for name, value in fields.items() if value != keeper.read(row, name)
        }:
            keeper.write(self, row, new, action, ())
        for name in fields:
            self.record(keeper, row, name, before[name], action, **why)

    def made(self, row: Model, action: str, absent: Fields | None = None, **why: Any) -> None:
        """For a new row. With the values in `absent` it is as if it had not been made."""
        for name, value in (absent or {STANDING: False}).items():
            self.record(keeper_of(row), row, name, value, action, **why)

    def record(
        self, keeper: Keeper[Any], row: Model, name: str, before: Any, action: str, **why: Any
    ) -> None:
        """For a field that has just been written."""
        self.go_alone()
        where = {"thing": keeper.thing, "thing_id": keeper.id_of(row), "field": name}
        values = {"before": before, "after": keeper.noted(row, name)}
        self._effects.append(Effect(change=self.entry, **where, **values, action=action, **why))
        self.touched[keeper.thing].add(keeper.id_of(row))

    def standing(self, row: Model, names: Collection[str] = ()) -> list[Effect]:
        """Oldest first."""
        self.flush()
        keeper = keeper_of(row)
        found = history.histories(keeper.thing, [keeper.id_of(row)])
        wanted = (each for (_, name), each in found.items() if not names or name in names)
        return [effect for each in wanted for effect in history.standing(each)]

    def caused_by(self, causes: Collection[object]) -> Sequence[Effect]:
        """Whether or not they still stand."""
        self.flush()
        return list(Effect.objects.filter(cause__in=list(map(str, causes)), lifts=[]))

    def flush(self) -> None:
        """Stores what has been recorded, so that it can be read."""
        if self._effects:
            Change.objects.bulk_create([self.entry], ignore_conflicts=True)
            Effect.objects.bulk_create(self._effects, batch_size=2000)
            self._effects = []
            if watch := watched.get():
                watch.changes[self.entry.id] = self.entry

    def save(self) -> None:
        self.flush()
        # The chain's lock would hold up every writer for a change that is never made.
        if not is_preview():
            audit.record_all(self.actor, self._events)


@contextmanager
def journal(actor: Actor, kind: Kind) -> Iterator[Journal]:
    """For a change that reaches no memory. Any other is a `revision`."""
    actor.require_writable()
    with transaction.atomic():
        pending = Journal(actor, kind)
        pending.go_alone()
        yield pending
        pending.save()
