"""Which memories fold into one hit, so that what is done to the hit can be done to them all."""

from uuid import UUID

from core.actor import Actor
from core.sql import Sql, condition, sql
from governance import access
from memory.models import Memory
from memory.selectors import visible

SAYING = """hash_record_extended(ROW(
    CASE WHEN parent_id IS NULL THEN content_digest ELSE content || (
        SELECT content_digest FROM memory_memory whole WHERE id = memory_memory.parent_id
    ) END, CASE WHEN title_is_stated THEN title END,
    user_key, fleet_id, workspace, metadata, source_uri, collection, doc_id, entity_links,
    subject_entity_id, predicate, object_value, ts_valid_start, ts_valid_end, status, agent_trust
), 0)"""
"""Equal for copies. Who wrote one, in which run and when makes no difference."""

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
