"""The passages in PostgreSQL, for a tenant that is not resident: shortlists from its indexes."""

import math
from collections.abc import Collection, Iterable, Sequence
from uuid import UUID

import numpy as np

from core.prepared import run_prepared
from core.sql import Sql, joined, sql
from memory.indexing.columns import RANKING, SOURCE, Column, as_arrays, listed
from memory.indexing.subjects import key_of
from memory.search.counts import Count, counts_of, speakers_in
from memory.search.index import Index, Sharers, Sought
from memory.search.plan import Plan
from memory.search.pool import Pool
from memory.search.scope import Scope

SHORTLIST = 24
POSTINGS_BUDGET = 3000
TOLD_WITHIN_DAYS = 8

_WIDER = 10
_SCORED_WHOLE_UP_TO = 400
# Comparing with every vector misses nothing, and takes about two milliseconds for each thousand.
_SCAN_UP_TO = 1500
_SCAN_ON_DOUBT_UP_TO = 20_000
_CLOSE = 0.35
_SCANNED = 400

_SELECT = f"""
    WITH asked AS MATERIALIZED (SELECT {{vector}}::halfvec)
    SELECT {listed(RANKING)}, (
        SELECT -(vector <#> (TABLE asked)) FROM memory_embedding
        WHERE memory_id = id AND space = {{space}}
    ) {{frequencies}} FROM {SOURCE} WHERE {{where}}
"""
_SELECTED = RANKING | {"cosine": Column("", np.float64)}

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


_SHARING = f"""
    SELECT place, sharer.* FROM unnest({{keys}}::bigint[], {{names}}::text[], {{rarest}}::text[])
    WITH ORDINALITY wanted (key, name, word, place), LATERAL ((
        SELECT id, 0 FROM (
            SELECT id AS memory_id FROM memory_memory WHERE subject = key LIMIT {_SCANNED}
        ) beginning, LATERAL ({{kept}}) kept LIMIT {{most}}
    ) UNION ALL (
        SELECT id, 1 FROM (
            SELECT memory_id FROM memory_posting WHERE term = word LIMIT {_SCANNED}
        ) naming, LATERAL ({{kept}}) kept LIMIT {{most}}
    )) sharer
"""
_KEPT = """
    SELECT id FROM memory_memory WHERE id = memory_id AND ({scope}) IS TRUE
    AND run_position IS NULL AND terms ?& string_to_array(name, ' ') OFFSET 0
"""


class StoredIndex(Index):
    def counts(self, terms: Iterable[str]) -> dict[str, Count]:
        return counts_of(self.scope, terms)

    def speakers(self, most: int) -> list[str]:
        return speakers_in(self.scope, most)

    def gather(self, plan: Plan, *, is_crowded: bool = False) -> Pool:
        if is_crowded:
            return _gather(plan, self.scope.current, _WIDER)
        return _gather(plan, self.scope, 1)

    def everything(self, plan: Plan) -> Pool:
        return select(plan, self.scope.passages)

    def fetch(self, plan: Plan, ids: Collection[UUID]) -> Pool:
        where = "id = ANY({ids}::uuid[]) AND ({scope}) IS TRUE"
        return select(plan, sql(where, ids=list(ids), scope=self.scope.passages))

    def sharers(self, sought: Sequence[Sought], most: int) -> list[Sharers]:
        statement = sql(
            _SHARING,
            keys=[key_of(name) for name, _ in sought],
            names=[" ".join(name) for name, _ in sought],
            rarest=[word for _, word in sought],
            kept=sql(_KEPT, scope=self.scope.current.passages),
            most=most,
        )
        found = [Sharers([], []) for _ in sought]
        for place, id, how in run_prepared(statement):
            found[place - 1][how].append(id)
        return found


def select(plan: Plan, where: Sql, *settings: Sql) -> Pool:
    """`where` may refer to the query's vector as `(TABLE asked)`."""
    texts: list[str | None] = [term.text for term in plan.terms]
    # In fours, so that fewer statements serve all queries.
    texts += [None] * (-len(texts) % 4)
    statement = sql(
        _SELECT,
        vector=plan.vector_literal,
        space=plan.space,
        frequencies=Sql(", (terms -> %s::text)::int" * len(texts), texts),
        where=where,
    )
    rows = run_prepared(statement, *settings)
    counts = np.array([row[len(_SELECTED) :] for row in rows], np.float64)
    frequencies = np.fmax(counts.reshape(len(rows), len(texts))[:, : len(plan.terms)], 0)
    return Pool.of_unsorted(as_arrays(_SELECTED, rows) | {"frequencies": frequencies})


def _gather(plan: Plan, scope: Scope, widen: int) -> Pool:
    # The larger the tenant, the more memories are about as good as the best.
    length = widen * max(SHORTLIST, 2 * plan.profile.top_k, round(plan.words.readable ** (1 / 3)))
    in_scope = plan.words.readable
    if scope.is_filtered and in_scope > _worth_indexing(plan, length):
        in_scope = _count_up_to(scope.passages, _worth_indexing(plan, length))
    if in_scope <= max(_SCORED_WHOLE_UP_TO, 8 * length):
        return select(plan, scope.passages)

    shortlists = [_shortlist(plan, _by_keywords(plan, widen), scope.passages, length)]
    if plan.survey is None:
        return _listed(plan, scope, shortlists, length)
    for focus, count in [(scope.passages, in_scope), *_focuses(plan, scope, length)]:
        shortlists.append(_shortlist(plan, _by_meaning(plan, focus, count, length), focus, length))
    pool = _listed(plan, scope, shortlists, max(length, round(plan.words.stored**0.75 / 40)))

    # A walk may never reach a memory that is unlike all others. Then nothing close is found.
    is_close = (plan.survey.on_usual_scale(pool.cosine) >= _CLOSE).any()
    if is_close or not _worth_indexing(plan, length) < in_scope <= _SCAN_ON_DOUBT_UP_TO:
        return pool
    scanned = sql(_BY_MEANING_AMONG, among=scope.passages, space=plan.space)
    return pool.plus(_listed(plan, scope, [_shortlist(plan, scanned, scope.passages, length)], 1))


def _listed(plan: Plan, scope: Scope, shortlists: list[Sql], breadth: int) -> Pool:
    together = joined(" UNION ALL ", shortlists)
    chosen = sql(_LISTED_OR_NEAR, shortlists=together, scope=scope.passages)
    return select(plan, chosen, sql(_WALK, breadth=min(breadth, 1000)))


def _shortlist(plan: Plan, ranking: Sql, within: Sql, length: int) -> Sql:
    leaders = max(length // 2, plan.profile.top_k)
    return sql(_SHORTLIST, ranking=ranking, scope=within, length=length, with_neighbours=leaders)


def _worth_indexing(plan: Plan, length: int) -> int:
    """The number of rows in scope from which the vector index beats comparing with them all.

    A walk passes stored/in_scope rows for each that it keeps, and a step costs three comparisons.
    """
    if plan.words.stored <= _SCAN_UP_TO:
        return _SCAN_UP_TO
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
    width = 0 if plan.vector is None else len(plan.vector)
    # The space is no parameter, or a kept plan could not use its partial index.
    return Sql(
        f"SELECT memory_id FROM memory_embedding WHERE space = {plan.space} "
        f"ORDER BY vector::halfvec({width}) <#> (TABLE asked)"
    )


def _focuses(plan: Plan, scope: Scope, length: int) -> list[tuple[Sql, int]]:
    """A named speaker's turns, and a named period, each with its size. They score far higher."""
    focuses, within = [], scope.passages
    if plan.speakers:
        spoken = sql("speaker = ANY({names}::text[])", names=list(plan.speakers))
        within = joined(" AND ", [spoken, within])
        focuses.append((within, sum(count.stored for count in plan.speakers.values())))
    if (period := plan.period) is not None:
        dated = sql(_IN_PERIOD, first=period.first, last=period.last, told_within=TOLD_WITHIN_DAYS)
        within = joined(" AND ", [dated, within])
        focuses.append((within, _count_up_to(within, _worth_indexing(plan, length))))
    return [(focus, count) for focus, count in focuses if count]
