"""Which memories fold into one hit, so that what is done to the hit can be done to them all."""

from uuid import UUID

from core.actor import Actor
from core.sql import Sql, condition, sql
from governance import access
from memory.indexing.columns import SAYING
from memory.models import Memory
from memory.selectors import visible

_COPIES = """
    SELECT id FROM memory_memory
    WHERE content_digest = {digest} AND parent_id IS NULL AND id <> {id} AND ({readable})
      AND {saying} = (SELECT {saying} FROM memory_memory WHERE id = {id})
"""


def copies_of(actor: Actor, memory: Memory) -> list[UUID]:
    """The others, of those that the actor could find."""
    readable = condition(Memory, visible(actor, access.Action.BROWSE))
    own = {"id": memory.id, "digest": memory.content_digest}
    return [id for (id,) in sql(_COPIES, saying=Sql(SAYING), readable=readable, **own).rows()]
