"""Takes effects back. Undo, rollback, restore and the lapse of a ruling all come here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Model

from audit.changes import history
from audit.changes.journal import Journal
from audit.changes.keepers import STANDING, WITHDRAWN_BY, Keeper, keeper_of
from audit.models import Effect

GONE = "It has been erased, or deleted for good."
_IN_WORDS = {WITHDRAWN_BY: "another rollback", STANDING: "whether it holds"}
_IN_WORDS |= dict.fromkeys(["quiet_until", "deferred_at", "approved_at"], "status")


@dataclass
class Lifted:
    """What became of one thing."""

    keeper: Keeper[Any]
    id: UUID
    row: Any
    effects: list[Effect]
    changed: dict[str, Any] = field(default_factory=dict)
    overtaken: list[str] = field(default_factory=list)
    """The fields that stay as they are, because a later change stands."""
    overtaken_by: UUID | None = None
    obstacle: str | None = None
    """Why nothing was lifted."""

    @property
    def left_because(self) -> str | None:
        plain = (_IN_WORDS.get(name, name.replace("_", " ")) for name in sorted(self.overtaken))
        names = ", ".join(dict.fromkeys(plain))
        return self.obstacle or (f"A later change stands: {names}." if names else None)


def lift(
    journal: Journal,
    effects: Iterable[Effect],
    action: str,
    *,
    held: Collection[Model] = (),
    follows: bool = False,
    insist: bool = False,
) -> list[Lifted]:
    """Each field becomes what it would be without these effects, all else having happened.

    `held` are the rows that the caller goes on using. Effects with one cause go together: if one
    meets an obstacle, the others stay too. With `insist`, the database is left to refuse.
    """
    journal.go_alone()
    journal.flush()
    planned = list(_plans(effects, held))
    carry_out = partial(_carry_out, journal, action, follows)
    waiting = [each for each in planned if each[0].keeper.has_obstacles and not insist]
    rest = [each for each in planned if insist or not each[0].keeper.has_obstacles]
    # One may make room for another, as a copy that goes does for its original.
    while waiting:
        tried, waiting = waiting, [each for each in waiting if not carry_out(*each, ask=True)]
        if len(waiting) == len(tried):
            break
    stuck = {effect.cause for plan, _ in waiting for effect in plan.effects} - {None}
    for plan, histories in rest:
        plan.effects = [effect for effect in plan.effects if effect.cause not in stuck]
        carry_out(plan, histories, ask=False)
    return [plan for plan, _ in planned]


_Histories = dict[tuple[UUID, str], list[Effect]]


def _plans(
    effects: Iterable[Effect], held: Collection[Model]
) -> Iterator[tuple[Lifted, _Histories]]:
    things: defaultdict[str, defaultdict[UUID, list[Effect]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for effect in sorted(set(effects), key=lambda effect: effect.number):
        things[effect.thing][effect.thing_id].append(effect)
    for thing, own in things.items():
        keeper = keeper_of(thing)
        rows = {keeper.id_of(row): row for row in held if isinstance(row, keeper.model)}
        rows |= keeper.load(own.keys() - rows.keys())
        histories = history.histories(thing, own.keys())
        for id in own:
            yield Lifted(keeper, id, rows.get(id), own[id]), histories


def _carry_out(
    journal: Journal, action: str, follows: bool, plan: Lifted, histories: _Histories, *, ask: bool
) -> bool:
    keeper, row = plan.keeper, plan.row
    if row is None:
        plan.obstacle = GONE
        return True
    by_field = defaultdict(list)
    for effect in plan.effects:
        by_field[effect.field].append(effect)
    changed, overtaken = {}, []
    for name, effects in by_field.items():
        current, meaning = keeper.read(row, name), partial(keeper.meaning, row, name)
        value = history.replayed(
            histories[plan.id, name],
            [effect.id for effect in effects],
            current=current,
            meaning=meaning,
            combine=partial(keeper.combine, name),
        )
        if value != current:
            changed[name] = value
        elif meaning(effects[0].before) not in (current, meaning(effects[-1].after)):
            overtaken.append(name)
            plan.overtaken_by = histories[plan.id, name][-1].change_id

    plan.obstacle = (
        keeper.obstacle(journal, row, changed, plan.effects) if ask and changed else None
    )
    if plan.obstacle:
        return False
    plan.changed, plan.overtaken = changed, overtaken
    before = {name: keeper.noted(row, name) for name in by_field}
    if changed:
        keeper.write(journal, row, changed, action, plan.effects)
    for name, effects in by_field.items():
        lifts = [effect.id for effect in effects]
        journal.record(keeper, row, name, before[name], action, lifts=lifts, follows=follows)
    return True
