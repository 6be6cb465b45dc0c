"""The state machine of a skill's versions. Nothing else sets a status."""

from enum import StrEnum
from typing import NamedTuple

from audit import services as audit
from audit.selectors import NAMED
from core.errors import Conflict
from core.locks import Lock
from memory.writing.revising import Revision
from skills.models import LIVE, OPEN, Skill, SkillVersion, Status
from skills.webhook import announce

NAMED["skill"] = Skill.objects.all()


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
    WITHDRAW = "withdraw"
    RESTORE = "restore"


class To(StrEnum):
    SAME = "the status that it has"
    FORMER = "the status that it had"


class Step(NamedTuple):
    starts: tuple[Status, ...]
    end: Status | To


_IN_THE_INBOX = (Status.STAGED, Status.STALE)

MOVES = {
    Move.STAGE: Step((Status.CANDIDATE,), Status.STAGED),
    Move.PUBLISH: Step((Status.CANDIDATE,), Status.ACTIVE),
    Move.APPROVE: Step(_IN_THE_INBOX, Status.ACTIVE),
    # The edited text is a new version.
    Move.EDIT: Step(_IN_THE_INBOX, Status.DEPRECATED),
    Move.DEFER: Step(_IN_THE_INBOX, To.SAME),
    Move.QUARANTINE: Step((Status.CANDIDATE, *_IN_THE_INBOX), Status.QUARANTINED),
    Move.REJECT: Step(OPEN, Status.REJECTED),
    Move.GO_STALE: Step((Status.ACTIVE, Status.STAGED), Status.STALE),
    Move.REPLACE: Step(LIVE, Status.DEPRECATED),
    Move.DELETE: Step(LIVE, Status.DEPRECATED),
    Move.WITHDRAW: Step(LIVE, Status.DEPRECATED),
    Move.RESTORE: Step((Status.DEPRECATED,), To.FORMER),
}


def lock_skills() -> None:
    """One change to a tenant's skills at a time. Take it after any lock on a memory."""
    Lock.of_table("skills_skill").take()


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
    by: str | None = None,
) -> None:
    """For a version that was read under the lock. `by` is the agent whose doing it is."""
    require_start(version, how)
    before, end = version.status, MOVES[how].end
    if end is To.SAME:
        version.deferred_at = pending.now
        version.reason = reason or version.reason
    else:
        version.status = str(version.moved_from) if end is To.FORMER else end.value
        version.last_move, version.moved_from, version.reason = how, before, reason
        version.moved_by, version.updated_at, version.deferred_at = by, pending.now, None
        version.moved_in = pending.rollback.id if pending.rollback else None
    if how is Move.APPROVE:
        version.approved_at = pending.now
    version.save()

    # A person who quarantines a card needs no message about it.
    if how in (Move.STAGE, Move.GO_STALE) or (before, end) == (
        Status.CANDIDATE,
        Status.QUARANTINED,
    ):
        announce(version)
    detail = {"version": version.number, "content_hash": version.content_hash}
    detail |= {"status": [before, version.status]}
    pending.note(audit.Event(how, "skill", version.skill_id, detail))


def activate(pending: Revision, version: SkillVersion, how: Move) -> None:
    """It takes the place of every other version that is served or waits."""
    require_start(version, how)
    for other in version.skill.versions.filter(status__in=LIVE).exclude(id=version.id):
        move(pending, other, Move.REPLACE, by=version.proposed_by)
    move(pending, version, how)
