"""An agent's proposals wait for a person in bounded number, and for a bounded time."""

from datetime import datetime, timedelta

from django.db.models import Min, QuerySet
from django.db.models.functions import Greatest

from audit.models import Kind
from core import jobs
from core.actor import Actor
from core.errors import Conflict
from memory.writing.revising import Revision, Touched, revision
from skills.models import EXPIRED, OPEN, SkillVersion
from skills.policy import EXPIRY_JOB, factory_settings, schedule_expiry
from skills.states import Move, move

# Any move starts the wait again, or undoing an expiry would last only until the next pass.
_SINCE = Greatest("updated_at", "deferred_at")


def _proposals() -> QuerySet[SkillVersion]:
    return SkillVersion.objects.filter(status__in=OPEN, approved_at=None, proposed_by__isnull=False)


def _lifetime() -> timedelta:
    return timedelta(days=factory_settings.current().proposal_expiry_days)


def require_place(new: SkillVersion) -> None:
    """For a version that will wait. One that replaces its author's own takes that one's place."""
    if new.proposed_by is None:
        return
    most = factory_settings.current().max_waiting_proposals
    own = _proposals().filter(proposed_by=new.proposed_by)
    waiting = sorted(own.values_list("skill__doc_id", flat=True))
    if len(waiting) >= most and new.skill.doc_id not in waiting:
        raise Conflict(
            f"An agent may have {most} proposals waiting for review, and this one has "
            f"{len(waiting)}. Delete one, or wait for a decision.",
            code="TOO_MANY_PROPOSALS",
            limit=most,
            waiting=waiting,
        )


def expires_at(version: SkillVersion) -> datetime | None:
    if version.status not in OPEN or version.approved_at or version.proposed_by is None:
        return None
    return max(version.updated_at, version.deferred_at or version.updated_at) + _lifetime()


def follow(pending: Revision, touched: Touched) -> None:
    """However a proposal came to wait, a job will look at it when its time is up."""
    if "skill" in touched and _proposals().filter(id__among=touched["skill"]).exists():
        schedule_expiry(pending.now + _lifetime())


@jobs.handler(EXPIRY_JOB)
def expire_proposals(*, actor: Actor) -> None:
    # With review off, nobody could have decided.
    if not factory_settings.current().enabled:
        return
    with revision(actor, Kind.EXPIRY) as pending:
        overdue = _proposals().alias(since=_SINCE).filter(since__lte=pending.now - _lifetime())
        for version in overdue.defer("content", "files", "diff", "vector").order_by("id"):
            move(pending, version, Move.EXPIRE, reason=version.current_reason or EXPIRED)
        if oldest := _proposals().aggregate(since=Min(_SINCE))["since"]:
            schedule_expiry(oldest + _lifetime())
