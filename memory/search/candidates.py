"""Gathers the memories worth scoring: a few shortlists and their neighbours, in one statement."""

import math
from typing import Any

from core.prepared import run_prepared
from core.sql import Sql, joined, sql
from memory.search import pool
from memory.search.plan import Plan
from memory.search.scope import Scope

SHORTLIST = 24
POSTINGS_BUDGET = 3000
TOLD_WITHIN_DAYS = 8

# Comparing with every vector misses nothing, and takes about a millisecond for each thousand.
_SCAN_UP_TO = 1500
_SCAN_ON_DOUBT_UP_TO = 20_000
_CLOSE = 0.35

# A plain HNSW scan stops after ef_search rows, however few of them are in scope.
_WALK = "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = {breadth}"
# Each ranking is read lazily, until enough of its rows have passed the scope. "IS TRUE" keeps
# the planner from weighing indexes for a condition that is only ever checked on one row.
_SHORTLIST = """(
    SELECT kept.*, row_number() OVER () <= {with_neighbours} AS leads
    FROM ({ranking} OFFSET 0) ranked, LATERAL (
        SELECT ctid AS place, run_id AS run, run_position AS turn FROM memory_memory
        WHERE id = memory_id AND ({scope}) IS TRUE LIMIT 1
    ) kept LIMIT {length}
)"""
_BY_KEYWORDS = """
    SELECT memory_id
    FROM unnest({terms}::text[], {rarities}::float[], {caps}::int[]) wanted (word, rarity, cap),
    LATERAL (
        SELECT memory_id, impact FROM memory_posting WHERE term = word
        ORDER BY impact DESC, memory_id DESC LIMIT cap
    ) best
    GROUP BY memory_id ORDER BY sum(impact * rarity) DESC, memory_id DESC
"""
_BY_MEANING_AMONG = """
    SELECT id AS memory_id FROM memory_memory WHERE {among} ORDER BY (
        SELECT vector <#> (TABLE asked) FROM memory_embedding
        WHERE memory_id = id AND space = {space}
    ), id DESC
"""
_LISTED_OR_NEAR = """
    memory_memory.ctid = ANY(ARRAY(
        SELECT unnest(CASE WHEN leads AND turn IS NOT NULL THEN ARRAY(
            SELECT ctid FROM memory_memory
            WHERE run_id = run AND run_position BETWEEN turn - 1 AND turn + 2 LIMIT 16
        ) || place ELSE ARRAY[place] END) FROM ({shortlists}) listed
    )) AND ({scope}) IS TRUE
"""
_IN_PERIOD = """
    coalesce(ts_valid_start, created_at) >= {first}::date - 1
    AND coalesce(ts_valid_start, created_at) < {last}::date + {told_within}::int
"""
_COUNT_UP_TO = "SELECT count(*) FROM (SELECT FROM memory_memory WHERE {where} LIMIT {most}) few"


def gather(plan: Plan, scope: Scope, *, widen: int = 1) -> list[Any]:
    # The larger the tenant, the more memories are about as good as the best.
    length = widen * max(SHORTLIST, 2 * plan.profile.top_k, round(plan.words.readable ** (1 / 3)))
    in_scope = plan.words.readable
    if scope.is_filtered and in_scope > _worth_indexing(plan, length):
        in_scope = _count_up_to(scope.passages, _worth_indexing(plan, length))
    if in_scope <= max(8 * length, _worth_indexing(plan, length) // 2):
        return gather_all(plan, scope)

    by_keywords = _shortlist(plan, _by_keywords(plan, widen), scope.passages, length)
    if plan.survey is None:
        return _fetch(plan, scope, [by_keywords], breadth=length)

    focused = [
        _shortlist(plan, ranking, joined(" AND ", [focus, scope.passages]), length)
        for focus, ranking in _focuses(plan, length)
    ]
    # What lies outside a focus starts far behind, so only the very nearest can catch up.
    general = length // 2 if focused else length
    ranking = _by_meaning(plan, scope.passages, in_scope, length)
    nearest = _shortlist(plan, ranking, scope.passages, general)
    breadth = max(general, round(plan.words.stored**0.75 / 40))
    rows = _fetch(plan, scope, [by_keywords, nearest, *focused], breadth)
    if ranking != _by_indexed_meaning(plan):
        return rows

    # A walk can give up among rows that are out of scope, or never reach a memory that is unlike
    # all others. Few rows show the first, and nothing close the second.
    closest = max((row[pool.COSINE] or 0 for row in rows), default=0)
    if len(rows) >= general and plan.survey.on_usual_scale(closest) >= _CLOSE:
        return rows
    if len(rows) < general or plan.words.stored <= _SCAN_ON_DOUBT_UP_TO:
        ranking = _by_scanned_meaning(plan)
    again = _fetch(plan, scope, [_shortlist(plan, ranking, scope.passages, general)], 5 * breadth)
    return list({row[0]: row for row in rows + again}.values())


def _fetch(plan: Plan, scope: Scope, shortlists: list[Sql], breadth: int) -> list[Any]:
    listed = joined(" UNION ALL ", shortlists)
    chosen = sql(_LISTED_OR_NEAR, shortlists=listed, scope=scope.passages)
    return run_prepared(pool.select(plan, chosen), sql(_WALK, breadth=min(breadth, 1000)))


def gather_all(plan: Plan, scope: Scope) -> list[Any]:
    return run_prepared(pool.select(plan, scope.passages))


def _shortlist(plan: Plan, ranking: Sql, within: Sql, length: int) -> Sql:
    leaders = max(length // 2, plan.profile.top_k)
    return sql(_SHORTLIST, ranking=ranking, scope=within, length=length, with_neighbours=leaders)


def _worth_indexing(plan: Plan, length: int) -> int:
    """The number of rows in scope from which the vector index beats comparing with them all.

    A walk passes stored/in_scope rows for each that it keeps, and a step costs three comparisons.
    """
    return round(math.sqrt(3 * length * plan.words.stored))


def _count_up_to(where: Sql, most: int) -> int:
    return int(run_prepared(sql(_COUNT_UP_TO, where=where, most=most + 1))[0][0])


def _by_keywords(plan: Plan, widen: int) -> Sql:
    """Rare terms are read in full. Common ones share what is left of the budget, best first."""
    caps, budget = [], widen * POSTINGS_BUDGET
    for position, term in enumerate(plan.terms):
        share = min(term.count.readable, budget // (len(plan.terms) - position))
        budget -= share
        # Hidden postings lie among the readable ones, and must not crowd them out.
        caps.append(math.ceil(share * term.count.stored / max(term.count.readable, 1)))
    return sql(
        _BY_KEYWORDS,
        terms=[term.text for term in plan.terms],
        rarities=[term.rarity * (3 if term.is_identifier else 1) for term in plan.terms],
        caps=caps,
    )


def _by_meaning(plan: Plan, among: Sql, count: int, length: int) -> Sql:
    if count <= _worth_indexing(plan, length):
        return sql(_BY_MEANING_AMONG, among=among, space=plan.space)
    return (_by_scanned_meaning if plan.words.stored <= _SCAN_UP_TO else _by_indexed_meaning)(plan)


def _by_indexed_meaning(plan: Plan) -> Sql:
    width = 0 if plan.vector is None else len(plan.vector)
    return _vectors_by(plan, f"vector::halfvec({width}) <#> (TABLE asked)")


def _by_scanned_meaning(plan: Plan) -> Sql:
    return _vectors_by(plan, "vector <#> (TABLE asked), memory_id DESC")


def _vectors_by(plan: Plan, order: str) -> Sql:
    # The space is no parameter, or a kept plan could not use its partial index.
    return Sql(
        f"SELECT memory_id FROM memory_embedding WHERE space = {plan.space} ORDER BY {order}"
    )


def _focuses(plan: Plan, length: int) -> list[tuple[Sql, Sql]]:
    """A named speaker's turns, and a named period, each with its ranking. They score far higher."""
    focuses = []
    if plan.speakers:
        spoken = sql("speaker = ANY({names}::text[])", names=list(plan.speakers))
        focuses.append((spoken, sum(count.stored for count in plan.speakers.values())))
    if (period := plan.period) is not None:
        dated = sql(_IN_PERIOD, first=period.first, last=period.last, told_within=TOLD_WITHIN_DAYS)
        dated = joined(" AND ", [dated, *(spoken for spoken, _ in focuses)])
        focuses.append((dated, _count_up_to(dated, _worth_indexing(plan, length))))
    return [(focus, _by_meaning(plan, focus, count, length)) for focus, count in focuses if count]
