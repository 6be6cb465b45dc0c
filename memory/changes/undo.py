"""The one undo. It is a change itself, and so can be undone in turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from audit.changes.keepers import STANDING, keeper_of
from audit.changes.lifts import Lifted, lift
from audit.models import Change, Effect, Kind
from core.actor import Actor
from core.errors import Conflict, Forbidden
from memory.changes.selectors import access_change
from memory.writing.revising import Revision, revision
from tenants.settings import locked_tenant

AFTER_UNDO: list[Callable[[Revision, UUID], None]] = []
"""Each gets the id of the change that has been undone. Apps add theirs in `apps.py`."""

# An edit is not among them: to put words back is to write them, with all that is checked then.
_AN_AGENTS_OWN = {Kind.ARCHIVE, Kind.DELETE, Kind.STATUS, Kind.RESTORE, Kind.LINK}
_AN_AGENTS_OWN |= {Kind.INGEST, Kind.CLEANUP, Kind.RULING}


@dataclass
class Undone:
    by: Change
    left: list[Lifted]
    """The things that did not go back to what they were, or not wholly."""


def may_undo(actor: Actor, change: Change) -> bool:
    """For a change that the actor may see."""
    is_barred = actor.agent is not None and change.kind not in _AN_AGENTS_OWN
    return change.undone_at is None and not actor.read_only and not is_barred


@transaction.atomic
def undo_change(*, actor: Actor, change_id: UUID) -> Undone:
    change = access_change(actor=actor, change_id=change_id)
    if actor.agent is not None and change.kind not in _AN_AGENTS_OWN:
        message = f"An agent cannot undo a change of the kind {change.kind!r}."
        raise Forbidden(message, code="AGENT_CREDENTIAL_FORBIDDEN")
    if change.effects.filter(thing="settings").exists():
        locked_tenant()
    with revision(actor, Kind.UNDO) as pending:
        _require_rights(actor, change)
        left = undo(pending, change)
    return Undone(pending.entry, left)


def _require_rights(actor: Actor, change: Change) -> None:
    """It may have lost them since."""
    if actor.is_tenant_admin:
        return
    for thing in ("memory", "skill"):
        own = change.effects.filter(thing=thing, follows=False).values_list("thing_id", flat=True)
        keeper = keeper_of(thing)
        for row in keeper.load(set(own)).values():
            keeper.require_may_undo(actor, row)


def undo(pending: Revision, change: Change) -> list[Lifted]:
    """Ends the change's reasons, and lets all others stand. Returns what it has left, and why."""
    change.refresh_from_db()
    if change.undone_at is not None:
        raise Conflict("This change has been undone already.", code="ALREADY_UNDONE")
    # The rest will follow.
    own = list(change.effects.filter(follows=False))
    if not own:
        message = "This change only followed from others. Undo the change that caused it instead."
        raise Conflict(message, code="CANNOT_UNDO")
    pending.entry.undoes = change.id
    left = undo_part(pending, own, may_be_moot=change.kind == Kind.ROLLBACK)
    pending.set(change, "undo", {STANDING: False})
    for step in AFTER_UNDO:
        step(pending, change.id)
    return left


def undo_part(
    pending: Revision, effects: Iterable[Effect], *, may_be_moot: bool = False
) -> list[Lifted]:
    """With `may_be_moot`, it ends even if all that it took away has since been said again."""
    things = lift(pending, effects, "undo")
    # It would be a lie to call it undone, and it can be tried again once the way is clear.
    main = [each for each in things if each.keeper.has_obstacles]
    blocked = [each.obstacle for each in main if each.obstacle]
    if blocked and not may_be_moot and not any(each.changed for each in main):
        raise Conflict(f"Nothing was undone. {blocked[0]}", code="CANNOT_UNDO")
    for each in things:
        if each.changed:
            each.keeper.after_undo(pending, each.row)
    return [each for each in things if each.left_because and not each.keeper.is_bookkeeping]
