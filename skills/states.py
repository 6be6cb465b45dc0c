"""The state machine of a skill's versions. Only an undo or a rollback takes one another way."""

from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from core.errors import Conflict
from memory.writing.revising import Revision
from skills.models import LIVE, OPEN, SkillVersion, Status


class Move(StrEnum):
    STAGE = "stage"
    PUBLISH = "publish"
    APPROVE = "approve"
    EDIT = "edit"
    DEFER = "defer"
    QUARANTINE = "quarantine"
    REJECT = "reject"
    GO_STALE = "go_stale"
    REPLACE = "replace"
    DELETE = "delete"
    EXPIRE = "expire"
    RESTORE = "restore"


class Step(NamedTuple):
    starts: tuple[Status, ...]
    end: Status | None
    """None if the status stays."""


_IN_THE_INBOX = (Status.STAGED, Status.STALE)

MOVES = {
    Move.STAGE: Step((Status.CANDIDATE,), Status.STAGED),
    Move.PUBLISH: Step((Status.CANDIDATE,), Status.ACTIVE),
    Move.APPROVE: Step(_IN_THE_INBOX, Status.ACTIVE),
    # The edited text is a new version.
    Move.EDIT: Step((*_IN_THE_INBOX, Status.QUARANTINED, Status.ACTIVE), Status.DEPRECATED),
    Move.DEFER: Step(_IN_THE_INBOX, None),
    Move.QUARANTINE: Step((Status.CANDIDATE, *_IN_THE_INBOX), Status.QUARANTINED),
    Move.REJECT: Step(OPEN, Status.REJECTED),
    Move.GO_STALE: Step((Status.ACTIVE, Status.STAGED), Status.STALE),
    Move.REPLACE: Step(LIVE, Status.DEPRECATED),
    Move.DELETE: Step(LIVE, Status.DEPRECATED),
    Move.EXPIRE: Step(OPEN, Status.DEPRECATED),
    Move.RESTORE: Step((Status.QUARANTINED, Status.REJECTED, Status.DEPRECATED), Status.STAGED),
}


def may_move(version: SkillVersion, how: Move) -> bool:
    """One that is served, but was never approved, can also do all that a staged one can."""
    starts = MOVES[how].starts
    return version.status in starts or (version.is_unreviewed and Status.STAGED in starts)


def require_start(version: SkillVersion, how: Move) -> None:
    if not may_move(version, how):
        starts = MOVES[how].starts
        raise Conflict(
            f"The skill is {version.status}, and '{how}' needs it to be {' or '.join(starts)}.",
            code="WRONG_STATUS",
            status=version.status,
        )


def move(
    pending: Revision,
    version: SkillVersion,
    how: Move,
    *,
    reason: str | None = None,
    quiet_until: datetime | None = None,
    **why: Any,
) -> None:
    """For a version that was read in this revision. `why` is as for `Journal.set`."""
    require_start(version, how)
    end = MOVES[how].end
    fields: dict[str, Any] = {"status": end, "deferred_at": None, "quiet_until": quiet_until}
    if end is None:
        fields = {"deferred_at": pending.now}
    if how is Move.APPROVE:
        fields["approved_at"] = pending.now
    # An undo may want the last one back, so it is only hidden while it does not apply.
    if reason or end in (Status.QUARANTINED, Status.DEPRECATED):
        version.reason = reason
    pending.set(version, how, {n: v for n, v in fields.items() if v != getattr(version, n)}, **why)


def activate(pending: Revision, version: SkillVersion, how: Move) -> None:
    """It takes the place of every other version that is served or waits."""
    require_start(version, how)
    keep_retired(pending, version, Move.REPLACE, cause=str(version.id))
    for other in version.skill.versions.filter(status__in=LIVE).exclude(id=version.id):
        move(pending, other, Move.REPLACE, cause=str(version.id))
    move(pending, version, how)


def keep_retired(pending: Revision, version: SkillVersion, how: Move, **why: Any) -> None:
    """One more reason for its skill's retired versions, or undoing an earlier would serve one."""
    retired = version.skill.versions.filter(status=Status.DEPRECATED).exclude(id=version.id)
    for other in retired.only("status"):
        pending.set(other, how, {"status": Status.DEPRECATED}, **why)
