"""Makes changes of the last moves that 0.1.0 kept. See `memory/changes/adoption.py`."""

from typing import Any

from django.db.models import Q

from audit.models import Kind
from memory.changes.adoption import Adoption
from skills.models import LIVE, Status


def adopt_skills(it: Adoption) -> None:
    it.withdrawn("skills.Use", "use", "outcome__agent_id", "uid")
    versions = it.unadopted("skills.SkillVersion", "skill", "status").exclude(moved_from=None)
    for version in versions.filter(Q(moved_by__isnull=False) | Q(moved_in__isnull=False)):
        change = it.changes.filter(id=version.moved_in).first()
        change = change or it.change(Kind.SKILL, version.updated_at, version.moved_by)
        if change.undone_at is None and version.last_move == "restore" and version.moved_in:
            place = ("skill", version.id, "status")
            it.brought_back(change, *place, now=version.status, gone=version.moved_from)
        elif change.undone_at is None:
            change.save()
            it.effect(
                change, "skill", version.id, "status", version.moved_from, version.status
            ).save()


def withdraw_users_words(versions: Any) -> None:
    """Forge writes in its sources' words, and in 0.1.0 those could be an end user's."""
    theirs = Q(sources__user_key__isnull=False) | Q(outcomes__memory__user_key__isnull=False)
    forged = versions.filter(theirs, source="forge", status__in=LIVE)
    reason = "It was drawn from end users' memories. Read it before it is served again."
    forged.update(status=Status.QUARANTINED, reason=reason)
