"""Agents, keystones, and the rollbacks and clean-ups that other records name."""

from typing import Any

from django.utils import timezone

from audit import services as audit
from core.errors import Conflict
from governance import keystones
from governance.agents import creation_of
from governance.models import Agent, Keystone
from governance.policy import governance_settings
from governance.screening import Screen, suspect_content, threats_in
from lifecycle.porting import records
from lifecycle.porting.entity_names import Namer
from lifecycle.porting.kinds.base import Kind, Row, as_json, masked
from memory.erased.tombstones import erased_keys
from memory.models import Rollback, UpkeepRun
from memory.writing.revising import Revision
from tenants.limits import require_room

_WORDING = ("title", "content", "scope")


class Agents(Kind[records.Agent, Agent]):
    name, record, model = "agent", records.Agent, Agent
    key = ("agent_id",)

    def build(self, record: records.Agent) -> Agent:
        # An erasure takes an agent's display name, and leaves the agent.
        shown = None if erased_keys([record.id]) else record.display_name
        fields = Screen("write").fields({"display_name": shown})
        return self.copy(record, **fields, search_profile=as_json(record.search_profile))

    def traces(self, record: records.Agent, row: Agent) -> list[Any]:
        return []

    def store(self, pending: Revision, record: records.Agent, row: Agent) -> None:
        row.save(force_insert=True)
        Agent.objects.filter(id=row.id).update(updated_at=record.updated_at)
        require_room("agents", Agent.objects.count)

    def event(self, row: Agent) -> audit.Event:
        return creation_of(row)


class Keystones(Kind[records.Keystone, Keystone]):
    name, record, model = "keystone", records.Keystone, Keystone
    key = ("doc_id", "updated_at")

    def describe(self, row: Keystone, named: Namer) -> Row:
        return {name: getattr(row, name) or None for name in _WORDING}

    def build(self, record: records.Keystone) -> Keystone:
        given = {name: getattr(record, name) or "" for name in _WORDING}
        screen = keystones.screen_for("write", set_by=record.set_by)
        fields = screen.fields(given | {"author_user_id": record.author_user_id})
        threats = threats_in(fields)
        if threats and governance_settings.current().poisoning.action == "hold":
            raise suspect_content(threats)
        return self.copy(record, **fields, threats=threats)

    def check(self, record: records.Keystone, row: Keystone) -> None:
        # The wording that is stored last is the one in force.
        if Keystone.objects.filter(doc_id=row.doc_id, updated_at__gt=row.updated_at).exists():
            raise Conflict("This tenant has a later wording of the rule.")

    def event(self, row: Keystone) -> audit.Event:
        return audit.Event("import", self.name, row.id)


class Rollbacks(Kind[records.Rollback, Rollback]):
    name, record, model = "rollback", records.Rollback, Rollback

    def build(self, record: records.Rollback) -> Rollback:
        holds = {str(id): as_json(hold) for id, hold in record.lifted_holds.items()}
        return self.copy(record, lifted_holds=holds)


class UpkeepRuns(Kind[records.UpkeepRun, UpkeepRun]):
    name, record, model = "upkeep_run", records.UpkeepRun, UpkeepRun

    def describe(self, row: UpkeepRun, named: Namer) -> Row:
        if row.completed_at is not None:
            return {}
        # No job will go on with it.
        return {"completed_at": timezone.now(), "error": "It was exported before it had ended."}

    def build(self, record: records.UpkeepRun) -> UpkeepRun:
        changes = [c.model_dump(mode="json") | masked(c, "reason") for c in record.changes]
        error = record.error and Screen("write").text(record.error)
        return self.copy(record, changes=changes, error=error)
