"""How changes to skills and to the weights that outcomes moved are taken back and shown."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from audit.changes.history import Step
from audit.changes.keepers import WITHDRAWN_BY, Fields, Keeper, keeper_of
from audit.models import Effect
from audit.services import Event
from core.actor import Actor
from core.errors import NotFound
from governance import access
from memory.writing.revising import Revision
from skills import selectors
from skills.models import LIVE, SkillVersion, Status, Use
from skills.outcomes.weights import shift


class SkillKeeper(Keeper[SkillVersion]):
    has_obstacles = True

    def rows(self) -> QuerySet[SkillVersion]:
        return SkillVersion.objects.select_related("skill").defer(
            "content", "files", "vector", "diff"
        )

    def combine(self, field: str, value: Any, step: Step) -> Any:
        """What is not served and does not wait cannot go stale."""
        is_moot = step.after == Status.STALE and value not in (Status.ACTIVE, Status.STAGED)
        return value if is_moot else step.after

    def obstacle(
        self, journal: Revision, row: SkillVersion, fields: Fields, lifted: Sequence[Effect]
    ) -> str | None:
        status, skill = fields.get("status"), row.skill
        if status == Status.ACTIVE and row.scan["critical"]:
            return "The scan has a critical finding in it."
        served = skill.versions.filter(status=Status.ACTIVE).exclude(id=row.id).first()
        if served and (status == Status.ACTIVE or (status in LIVE and served.number > row.number)):
            return f"Version {served.number} is served in its place."
        if status in LIVE and selectors.folder_is_taken(skill.folder, skill.doc_id):
            return "Another skill has its folder name now."
        return None

    def write(
        self,
        journal: Revision,
        row: SkillVersion,
        fields: Fields,
        action: str,
        lifted: Sequence[Effect],
    ) -> None:
        before = row.status
        vars(row).update(fields, **{"updated_at": journal.now} if "status" in fields else {})
        row.save()
        detail = {"version": row.number, "content_hash": row.content_hash}
        journal.note(
            Event(action, "skill", row.skill_id, detail | {"status": [before, row.status]})
        )

    def withdrawable(self) -> QuerySet[SkillVersion]:
        return self.rows()

    def withdrawal(self, row: SkillVersion, rollback_id: UUID) -> Fields:
        if row.status not in LIVE:
            return {"status": row.status}
        row.reason = "Rolled back."
        return {"status": Status.DEPRECATED}

    def visible(self, actor: Actor) -> QuerySet[SkillVersion]:
        if actor.agent is None:
            return selectors.reviewable(actor)
        own = self.rows().filter(access.granted(actor, access.Action.READ))
        return own.filter(proposed_by=actor.agent_id) | own.filter(approved_at__isnull=False)

    def name(self, row: SkillVersion) -> str:
        return row.skill.doc_id

    def require_may_undo(self, actor: Actor, row: SkillVersion) -> None:
        if not self.visible(actor).filter(id=row.id).exists():
            raise NotFound("No such change.")


class UseKeeper(Keeper[Use]):
    """A weight moves back as the use that moved it is withdrawn."""

    def write(
        self, journal: Revision, row: Use, fields: Fields, action: str, lifted: Sequence[Effect]
    ) -> None:
        was, row.withdrawn_by = row.withdrawn_by, fields[WITHDRAWN_BY]
        row.save()
        if row.delta and None in (was, row.withdrawn_by):
            memories = keeper_of("memory").load([row.memory_id] if row.memory_id else [])
            target = row.version.skill if row.version else memories[row.memory_id]  # type: ignore[index]
            shift(journal, target, -row.delta if was is None else row.delta)

    def name(self, row: Use) -> str:
        """Empty for one that moved no weight."""
        return str(row.version.skill if row.version else row.memory_id) if row.delta else ""

    def title(self, actor: Actor, row: Use) -> str:
        used = row.version.skill if row.version else keeper_of("memory").title(actor, row.memory)
        return f"The weight that an outcome gave to: {used}"
