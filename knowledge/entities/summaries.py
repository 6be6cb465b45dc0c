"""Names, types and counts of entities, from a bounded part of what one reader may know.

That part is its latest memories and, for each entity that is asked for, some mentions before those.
"""

import json
from collections.abc import Collection, Iterator
from itertools import count, islice
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from core.schema import TenantOutput
from core.sql import Sql, condition, sql
from memory.mentions.names import name_id
from memory.mentions.selectors import Evidence
from memory.models import Memory

LATEST = 5000
"""How many memories are read in full. The entities of a reply share as many earlier mentions."""
_MOST_ALIASES = 50
_NO_ID, _LAST_ID = UUID(int=0), UUID(int=2**128 - 1)


class EntitySummary(TenantOutput):
    id: UUID
    canonical_name: str
    entity_type: str
    aliases: list[str]
    fleet_id: str | None
    """Set if all that the reader knows of it comes from one fleet."""
    attributes: dict[str, Any]
    memory_count: int
    count_is_capped: bool
    """Whether counting stopped early, so that more memories may mention it."""


# A look-up for each mention, or the planner might read all memories to join them.
_MENTIONS = """
    SELECT entity_id, name_id, name, entity_type, fleet_id, memory_id
    FROM memory_mention mention, LATERAL (
        SELECT fleet_id FROM memory_memory WHERE id = memory_id AND ({seen}) IS TRUE
            AND coalesce(mention.content_digest = content_digest, true) LIMIT 1
    ) seen WHERE {which}
"""
# A link that was stated by id has no name, and many of those must not leave an entity without one.
_OF_EACH = """
    SELECT own.* FROM unnest({ids}::uuid[]) wanted, LATERAL (
        ({latest}) UNION ALL (
            ({earlier} ORDER BY memory_id DESC LIMIT {share})
            UNION ({earlier} AND name IS NOT NULL ORDER BY memory_id DESC LIMIT 1)
        )
    ) own
"""
# What was stated by hand comes before what was extracted, and the tenant's word before an agent's.
_SUMMARIES = """
    WITH described (entity_id, name_id, name, entity_type, fleet_id, id, agent_id, attributes)
        AS ({descriptions}),
    evidence AS (
        SELECT *, NULL::bigint AS place FROM ({mentions}) mentioned
        UNION ALL
        SELECT entity_id, name_id, name, entity_type, fleet_id, NULL,
            row_number() OVER (ORDER BY agent_id IS NOT NULL, id DESC)
        FROM described
    ),
    chosen AS (
        SELECT entity_id, count(DISTINCT memory_id) AS memories, coalesce(
            (array_agg(entity_type ORDER BY place) FILTER (WHERE place IS NOT NULL))[1],
            mode() WITHIN GROUP (ORDER BY entity_type) FILTER (WHERE entity_type <> 'other'),
            'other'
        ) AS entity_type, coalesce(
            (array_agg(name ORDER BY place)
                FILTER (WHERE place IS NOT NULL AND name_id = entity_id))[1],
            mode() WITHIN GROUP (ORDER BY name) FILTER (WHERE name_id = entity_id),
            mode() WITHIN GROUP (ORDER BY name)
        ) AS name,
        (array_agg(DISTINCT name) FILTER (WHERE name IS NOT NULL))[:{most_aliases}] AS names,
        CASE WHEN count(fleet_id) = count(*) AND min(fleet_id) = max(fleet_id)
            THEN min(fleet_id) END AS fleet_id,
        count(*) FILTER (WHERE memory_id < {start}) >= {share} AS is_capped
        FROM evidence GROUP BY entity_id HAVING count(name) > 0 AND bool_or({named})
    )
    SELECT entity_id, name, entity_type, names, fleet_id, memories, is_capped, (
        SELECT json_object_agg(key, value ORDER BY agent_id IS NULL, id)::text
        FROM described, jsonb_each(attributes) WHERE described.entity_id = page.entity_id
    ) FROM (
        SELECT * FROM chosen WHERE {typed}
        ORDER BY memories DESC, name, entity_id LIMIT {limit} OFFSET {offset}
    ) page ORDER BY memories DESC, name, entity_id
"""
_NAMED = """(
    name_id = {name_id} AND name IS NOT NULL
    OR strpos(translate(lower(name), '-_', '  '), translate(lower({search}), '-_', '  ')) > 0
)"""
_EARLIER = """
    SELECT DISTINCT entity_id FROM ({mentions}) mentioned
    WHERE entity_id <> ALL({but}::uuid[]) ORDER BY 1 LIMIT {limit} OFFSET {offset}
"""


def summaries(evidence: Evidence, ids: Collection[UUID], **wanted: Any) -> list[EntitySummary]:
    """The most mentioned first. It takes the filters and the paging of `ranking`."""
    if not ids:
        return []
    # One entity's share is as much as the latest memories could tell of it.
    start = _start_of_latest(evidence) if len(ids) > 1 else _LAST_ID
    return _summaries_of(evidence, ids, start, **wanted)


def ranking(
    evidence: Evidence,
    *,
    search: str | None = None,
    entity_type: str | None = None,
    limit: int,
    offset: int = 0,
) -> list[EntitySummary]:
    """By their mentions in the latest memories. Those that have none there follow."""
    start = _start_of_latest(evidence)
    mentions = _mentions(evidence, sql("memory_id >= {start}", start=start))
    wanted: dict[str, Any] = {"search": search, "entity_type": entity_type}
    if start == _NO_ID:
        return _summed_up(evidence.descriptions, mentions, limit=limit, offset=offset, **wanted)
    latest = _summed_up(evidence.descriptions, mentions, limit=offset + limit, **wanted)
    page = _in_order(evidence, [each.id for each in latest[offset:]], start)
    for each in page:
        # Earlier mentions must not overturn the type that it was chosen for.
        each.entity_type = entity_type or each.entity_type
    if len(latest) < offset + limit:
        but, skipped = [each.id for each in latest], max(offset - len(latest), 0)
        earlier = _earlier(evidence, start, but, skipped, limit, **wanted)
        page += islice(earlier, limit - len(page))
    return page


def _earlier(
    evidence: Evidence,
    start: UUID,
    but: list[UUID],
    skipped: int,
    at_once: int,
    *,
    search: str | None,
    entity_type: str | None,
) -> Iterator[EntitySummary]:
    """Those that only earlier memories name so, by id."""
    # A mention's type need not be its entity's, so then only summaries can be skipped.
    typed = sql("entity_type = {type}", type=entity_type) if entity_type else Sql("true")
    which = sql("name IS NOT NULL AND {named} AND {typed}", named=_named(search), typed=typed)

    def each_from(first: int) -> Iterator[EntitySummary]:
        for offset in count(first, at_once):
            paging = {"but": but, "limit": at_once, "offset": offset}
            rows = sql(_EARLIER, mentions=_mentions(evidence, which), **paging).rows()
            yield from _in_order(evidence, [id for (id,) in rows], start)
            if len(rows) < at_once:
                return

    if entity_type is None:
        return each_from(skipped)
    at_once += min(skipped, LATEST)
    return islice((each for each in each_from(0) if each.entity_type == entity_type), skipped, None)


def _start_of_latest(evidence: Evidence) -> UUID:
    wholes = evidence.memories.filter(parent=None).order_by("-id").values_list("id", flat=True)
    last_and_next = wholes[LATEST - 1 : LATEST + 1]
    return last_and_next[0] if len(last_and_next) == 2 else _NO_ID


def _in_order(evidence: Evidence, ids: list[UUID], start: UUID) -> list[EntitySummary]:
    found = {each.id: each for each in _summaries_of(evidence, ids, start)} if ids else {}
    return [found[id] for id in ids if id in found]


def _summaries_of(
    evidence: Evidence, ids: Collection[UUID], start: UUID, **wanted: Any
) -> list[EntitySummary]:
    share = max(LATEST // len(ids), 2)
    latest, earlier = (
        _mentions(evidence, sql(f"entity_id = wanted AND memory_id {side} {{start}}", start=start))
        for side in (">=", "<")
    )
    mentions = sql(_OF_EACH, ids=list(set(ids)), latest=latest, earlier=earlier, share=share)
    descriptions = evidence.descriptions.filter(entity_id__among=ids)
    return _summed_up(descriptions, mentions, start=start, share=share, **wanted)


def _mentions(evidence: Evidence, which: Sql) -> Sql:
    return sql(_MENTIONS, seen=condition(Memory, evidence.is_seen), which=which)


def _named(search: str | None) -> Sql:
    return sql(_NAMED, name_id=name_id(search), search=search) if search else Sql("true")


def _summed_up(
    descriptions: QuerySet[Any],
    mentions: Sql,
    *,
    start: UUID = _NO_ID,
    share: int = LATEST,
    search: str | None = None,
    entity_type: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[EntitySummary]:
    """An entity with its full `share` of mentions before `start` may have more."""
    columns = ("entity_id", "name_id", "name", "entity_type", "fleet_id", "id", "agent_id")
    described = descriptions.values_list(*columns, "attributes")
    statement = sql(
        _SUMMARIES,
        descriptions=Sql(*described.query.sql_with_params()),
        mentions=mentions,
        start=start,
        share=share,
        named=_named(search),
        typed=sql("entity_type = {type}", type=entity_type) if entity_type else Sql("true"),
        most_aliases=_MOST_ALIASES,
        limit=limit,
        offset=offset,
    )
    return [
        EntitySummary(
            id=id,
            canonical_name=name,
            entity_type=type,
            aliases=[alias for alias in names if alias != name],
            fleet_id=fleet_id,
            memory_count=memories,
            count_is_capped=is_capped,
            attributes={k: v for k, v in json.loads(attributes or "{}").items() if v is not None},
        )
        for id, name, type, names, fleet_id, memories, is_capped, attributes in statement.rows()
    ]
