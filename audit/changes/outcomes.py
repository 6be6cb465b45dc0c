"""What changes did or would do, as one actor may see it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any
from uuid import UUID

from django.db import transaction

from audit.changes.journal import Watch, watched
from audit.changes.keepers import SEALED, keeper_of
from audit.models import Effect
from core.actor import Actor
from core.digests import private_digest
from core.errors import Conflict
from core.ids import new_id
from core.schema import Output
from core.tenancy import current_tenant

# A time, an id or a ciphertext that a change makes differs between its preview and itself.
_TIME_OR_ID = re.compile(r"\d{4}-\d\d-\d\dT.*|[0-9a-f]{8}-[0-9a-f-]{27}")
_EXCERPT = 200


class EffectReply(Output):
    thing: str
    """Such as `memory`, `skill`, `link`, `ruling` or `keystone`."""
    thing_id: UUID
    title: str
    field: str
    before: Any
    after: Any
    """A long text is cut to where the two differ. Any is null for all but an administrator."""
    follows: bool
    """Whether it only follows from another effect, as an insight does from its source."""


def _net(changes: Collection[UUID]) -> list[Effect]:
    """One for each field of each thing, from its first value to its last."""
    net: dict[tuple[str, UUID, str], Effect] = {}
    for effect in Effect.objects.filter(change__in=changes).order_by("number"):
        first = net.setdefault((effect.thing, effect.thing_id, effect.field), effect)
        first.after = effect.after
    return list(net.values())


def effects_of(actor: Actor, changes: Collection[UUID]) -> list[EffectReply]:
    """Those on things that the actor may see, in the order in which they were made."""
    effects, ids = _net(changes), defaultdict(set)
    for effect in effects:
        ids[effect.thing].add(effect.thing_id)
    listed = {thing: keeper for thing in ids if not (keeper := keeper_of(thing)).is_bookkeeping}
    rows = {thing: keeper.shown_to(actor, ids[thing]) for thing, keeper in listed.items()}
    replies = []
    for effect in effects:
        if (row := rows.get(effect.thing, {}).get(effect.thing_id)) is None:
            continue
        keeper, name = listed[effect.thing], effect.field
        before, after = (keeper.shown(actor, row, name, v) for v in (effect.before, effect.after))
        if before != after or keeper.differ(row, name, effect.before, effect.after):
            before, after = _excerpts(before, after)
            place = {
                "thing": effect.thing,
                "thing_id": effect.thing_id,
                "title": keeper.title(actor, row),
            }
            values = {
                "field": name.removesuffix("_by").removesuffix("_key"),
                "before": before,
                "after": after,
            }
            replies.append(EffectReply(**place, **values, follows=effect.follows))
    return replies


def _excerpts(*values: Any) -> list[Any]:
    texts = [value for value in values if isinstance(value, str)]
    if not any(len(text) > _EXCERPT for text in texts):
        return list(values)
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    start = max(len(list(alike)) - _EXCERPT // 4, 0) if len(texts) > 1 else 0
    end = start + _EXCERPT
    return [
        "…" * (start > 0) + each[start:end] + "…" * (len(each) > end) if each in texts else each
        for each in values
    ]


class ChangePreview(Output):
    digest: str = ""
    """Send it as `confirm` to make the change only if it would still do exactly this."""
    effects: list[EffectReply] = []


@contextmanager
def watching(**mode: Any) -> Iterator[Watch]:
    outer = watched.get()
    token = watched.set(watch := Watch(**mode))
    try:
        yield watch
    finally:
        watched.reset(token)
    if outer and not watch.is_preview:
        outer.changes |= watch.changes


@contextmanager
def rehearsing() -> Iterator[Watch]:
    """What is done inside is done, and then not committed."""
    tenant = current_tenant()
    settings = tenant.settings
    try:
        with transaction.atomic(), watching(is_preview=True) as watch:
            yield watch
            transaction.set_rollback(True)
    finally:
        tenant.settings = settings


@contextmanager
def previewing(actor: Actor, request: object) -> Iterator[ChangePreview]:
    """A rehearsal, whose preview is filled in at the end.

    `request` is all that was asked for, which a confirmation must repeat.
    """
    preview, start = ChangePreview(), new_id()
    with rehearsing() as watch:
        yield preview
        preview.digest = _digest(watch, start, request)
        preview.effects = effects_of(actor, watch.changes)


@contextmanager
def confirming(digest: str, request: object) -> Iterator[None]:
    start = new_id()
    with transaction.atomic(), watching(is_confirmed=True) as watch:
        yield
        if _digest(watch, start, request) != digest:
            message = "It would no longer do what the preview showed, so nothing was changed."
            raise Conflict(f"{message} Preview it again.", code="STALE_PREVIEW")


def _digest(watch: Watch, start: UUID, request: object) -> str:
    def lasting(value: Any) -> Any:
        is_sealed = isinstance(value, dict) and SEALED in value
        return is_sealed or (isinstance(value, str) and bool(_TIME_OR_ID.fullmatch(value))) or value

    end, effects = new_id(), []
    for effect in _net(watch.changes):
        id = None if start <= effect.thing_id <= end else effect.thing_id
        values = (lasting(effect.before), lasting(effect.after))
        effects.append(repr((effect.thing, id, effect.field, *values)))
    return private_digest("preview", request, sorted(effects))
