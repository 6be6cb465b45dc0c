"""What a field holds, given which of its effects still stand."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from audit.models import Effect

OUTSIDE = "outside"
"""The action of a step that no change has recorded."""


class Step(NamedTuple):
    before: Any
    after: Any
    action: str


def histories(thing: str, ids: Collection[UUID]) -> defaultdict[tuple[UUID, str], list[Effect]]:
    """By row and field, oldest first."""
    found = defaultdict(list)
    for effect in Effect.objects.filter(thing=thing, thing_id__among=ids).order_by("number"):
        found[effect.thing_id, effect.field].append(effect)
    return found


def standing(history: Sequence[Effect], lifting: Collection[UUID] = ()) -> list[Effect]:
    """Those that nothing lifts. One that is lifted itself lifts nothing."""
    lifted, found = set(lifting), []
    for effect in reversed(history):
        if effect.id not in lifted:
            lifted.update(effect.lifts)
            found.append(effect)
    return [effect for effect in reversed(found) if not effect.lifts]


def replayed(
    history: Sequence[Effect],
    lifting: Collection[UUID],
    *,
    current: Any,
    meaning: Callable[[Any], Any],
    combine: Callable[[Any, Step], Any],
) -> Any:
    """The value, had the lifted effects never been. What was done outside any change stands."""
    stands = {effect.id for effect in standing(history, lifting)}
    value = seen = meaning(history[0].before)
    for effect in history:
        step = Step(meaning(effect.before), meaning(effect.after), effect.action)
        if step.before != seen:
            value = combine(value, Step(seen, step.before, OUTSIDE))
        if effect.id in stands:
            value = combine(value, step)
        seen = step.after
    return value if current == seen else combine(value, Step(seen, current, OUTSIDE))
