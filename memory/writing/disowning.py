"""How the deletion of an agent reaches the memories' tables."""

from audit.models import Effect
from core.actor import DELETED
from core.ids import new_id
from core.sql import sql

# A digest of the name must match nothing that its next holder sends.
_DISOWN = """
    SELECT count(*) FROM (
        SELECT FROM memory_memory WHERE agent_id = {name} OR hold ->> 'by' = {name}
        ORDER BY id FOR NO KEY UPDATE
    ) locked;
    UPDATE memory_memory SET duplicate_key = md5(duplicate_key || {salt})
    WHERE agent_id = {name} AND doc_id IS NULL;
    UPDATE memory_memory SET hold = hold || jsonb_build_object('by', {former}::text)
    WHERE hold ->> 'by' = {name};
    UPDATE memory_source SET key = md5(key || {salt}), digest = md5(digest || {salt})
    WHERE agent_id = {name};
    UPDATE memory_remnant SET passage = passage || jsonb_build_object('agent_id', {former}::text)
    WHERE passage ->> 'agent_id' = {name};
    UPDATE memory_remnant SET passage = jsonb_set(passage, '{{hold,by}}', to_jsonb({former}::text))
    WHERE passage -> 'hold' ->> 'by' = {name};
    DELETE FROM memory_watermark WHERE agent_id = {name};
    DELETE FROM memory_storedreply WHERE agent_id = {name};
    SELECT true
"""
_MOVE_TERM_COUNTS = """
    WITH own AS (DELETE FROM memory_termcount WHERE agent_id = {name} RETURNING *)
    INSERT INTO memory_termcount AS stored
        (term, visibility, fleet_id, agent_id, memories, occurrences)
    SELECT term, visibility, fleet_id, {former}, memories, occurrences FROM own
    ON CONFLICT (term, visibility, fleet_id, agent_id) DO UPDATE
    SET memories = stored.memories + excluded.memories,
        occurrences = stored.occurrences + excluded.occurrences;
    SELECT true
"""


def disown(agent_id: str) -> None:
    names = {"name": agent_id, "former": agent_id + DELETED}
    sql(_DISOWN, **names, salt=new_id().hex).rows()
    sql(_MOVE_TERM_COUNTS, **names).rows()


def disown_earlier_holds(agent_id: str) -> None:
    """An undo would put them back, and with them a right to read what is held."""
    for side in ("before", "after"):
        for effect in Effect.objects.filter(field="hold", **{f"{side}__by": agent_id}):
            getattr(effect, side)["by"] = agent_id + DELETED
            effect.save(update_fields=[side])
