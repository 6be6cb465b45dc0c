"""The relations that one reader may know of, at a cost that their repeats do not raise."""

from collections.abc import Collection
from typing import Literal
from uuid import UUID

from core.sql import Columns, Sql, condition, sql
from memory.mentions.selectors import Evidence
from memory.models import EntityRelation

_ROW = Columns(EntityRelation)
# Each step of the walk jumps over all the rows that say the same.
_DISTINCT = """
    WITH RECURSIVE triples (own, other, kind) AS (
        SELECT own, first.* FROM unnest({ids}::uuid[]) own, LATERAL (
            SELECT {far}, relation_type FROM memory_entityrelation WHERE {near} = own AND {wanted}
            ORDER BY 1, 2 LIMIT 1
        ) first
        UNION ALL SELECT own, next.* FROM triples, LATERAL (
            SELECT {far}, relation_type FROM memory_entityrelation
            WHERE {near} = own AND {wanted} AND ({far}, relation_type) > (other, kind)
            ORDER BY 1, 2 LIMIT 1
        ) next
    )
    SELECT best.* FROM triples, LATERAL (
        SELECT {columns} FROM memory_entityrelation
        WHERE {near} = own AND {far} = other AND relation_type = kind AND ({holds}) IS TRUE
        ORDER BY content_digest IS NULL DESC, agent_id IS NULL DESC, id DESC LIMIT 1
    ) best LIMIT {limit}
"""


def relations_of(
    evidence: Evidence,
    end: Literal["source", "target"],
    ids: Collection[UUID],
    *,
    others: Collection[UUID] | None = None,
    limit: int,
) -> list[EntityRelation]:
    """Those with one of `ids` at that end and, if given, one of `others` at the other.

    One row for each relation, however often it was said: by hand first, then the newest.
    """
    far = Sql("target_id" if end == "source" else "source_id")
    is_among = sql("{far} = ANY({others}::uuid[])", far=far, others=sorted(others or ()))
    statement = sql(
        _DISTINCT,
        ids=list(ids),
        near=Sql(f"{end}_id"),
        far=far,
        wanted=Sql("true") if others is None else is_among,
        columns=_ROW.sql,
        holds=condition(EntityRelation, evidence.relation_holds),
        limit=limit,
    )
    found = map(_ROW.instance, statement.rows())
    return sorted(found, key=lambda each: (each.source_id, each.relation_type, each.target_id))
