from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Name, Output, TenantInput, TenantOutput
from governance import keystones
from governance.identity import act_as
from governance.models import Keystone

_DATA = ("title", "content", "scope", "weight", "agent_id", "author_user_id", "set_by", "threats")


class Audience(TenantInput):
    fleet_id: Name | None = None
    agent_id: Name | None = None


class NewKeystone(keystones.Rule, TenantInput):
    pass


class KeystoneDocument(TenantOutput):
    id: UUID
    fleet_id: str | None
    collection: Literal["_keystones"] = "_keystones"
    doc_id: str
    data: dict[str, Any]
    created_at: datetime
    updated_at: datetime


class DeletedKeystone(Output):
    deleted: Literal[True] = True
    doc_id: str


def _document(keystone: Keystone) -> KeystoneDocument:
    fields = vars(keystone)
    return KeystoneDocument.model_validate(
        fields | {"data": {name: fields[name] for name in _DATA}}
    )


def rules_in_force(
    actor: Actor, fleet_id: str | None, agent_id: str | None
) -> tuple[list[KeystoneDocument], bool]:
    """And whether there are more."""
    rules = keystones.rules_for(actor=actor, fleet_id=fleet_id, agent_id=agent_id)
    found = list(rules[: keystones.MOST_RULES + 1])
    kept = sorted(found[: keystones.MOST_RULES], key=lambda rule: (-rule.weight, rule.doc_id))
    return [_document(keystone) for keystone in kept], len(found) > len(kept)


class KeystonesView(APIView):
    @endpoint("list_keystones")
    def get(self, actor: Actor, query: Audience) -> list[KeystoneDocument]:
        """The mandatory rules, heaviest first. Past 50, `X-Truncated: true` says so."""
        if actor.agent is not None:
            act_as(actor, query.agent_id)
        rules, truncated = rules_in_force(actor, query.fleet_id, query.agent_id)
        if truncated:
            self.headers["X-Truncated"] = "true"
        return rules

    @endpoint("set_keystone", wrapper=PREVIEWED)
    def post(self, actor: Actor, body: NewKeystone) -> KeystoneDocument:
        """Create a mandatory rule, or replace the one with this `doc_id`."""
        return _document(keystones.set_keystone(actor=actor, rule=body))


class KeystoneView(APIView):
    @endpoint("delete_keystone", wrapper=PREVIEWED)
    def delete(self, actor: Actor, doc_id: keystones.Slug) -> DeletedKeystone:
        """Delete a mandatory rule."""
        keystones.delete_keystone(actor=actor, doc_id=doc_id)
        return DeletedKeystone(doc_id=doc_id)
