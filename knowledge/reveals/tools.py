from uuid import UUID

from core.schema import Label
from core.tools import Call, tool
from governance.tools import UserArguments
from knowledge.reveals.services import Revealed, RevealRequest, reveal
from tenants.limits import Rate


class Revealing(UserArguments):
    memory_id: UUID
    reason: Label | None = None


@tool("reads", Rate.READ)
def fleetlore_reveal(call: Call, given: Revealing) -> Revealed:
    """The values behind a `vaulted` memory's placeholders. Audited: ask only when you need one."""
    request = RevealRequest(reason=given.reason)
    return reveal(actor=given.actor(call), memory_id=given.memory_id, request=request)
