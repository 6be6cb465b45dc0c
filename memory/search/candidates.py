"""Gathers the memories worth scoring, with what the signals need, in one round trip."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from inference import embedding
from memory.indexing import vectors
from memory.search.plan import Plan
from memory.search.scope import Scope

Floats = NDArray[np.float64]

_IN_SCOPE = "(SELECT true FROM memory_memory WHERE id = memory_id AND {scope})"

# A plain HNSW scan stops after ef_search rows, however few of them pass the filter.
_SETTINGS = """
    SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 100;
    SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off;
"""
_NEAREST = f"""
    SELECT memory_id FROM memory_embedding WHERE model = %s AND {_IN_SCOPE}
    ORDER BY vector::halfvec({embedding.DIMENSIONS}) <#> %s LIMIT %s
"""
_MATCHING = f"""
    SELECT memory_id FROM (
        SELECT memory_id FROM unnest(%s::text[], %s::float[], %s::int[]) wanted (text, rarity, cap),
        LATERAL (
            SELECT memory_id, impact FROM memory_posting WHERE term = text
            ORDER BY impact DESC, memory_id DESC LIMIT cap
        ) best
        GROUP BY memory_id ORDER BY sum(impact * rarity) DESC, memory_id DESC OFFSET 0
    ) ranked WHERE {_IN_SCOPE} LIMIT %s
"""
_FEATURES = """
    SELECT id, term_total,
        (SELECT -(vector <#> %s::halfvec) FROM memory_embedding
         WHERE memory_id = id AND model = %s)
        {frequencies}
    FROM memory_memory WHERE {chosen}
"""


@dataclass(frozen=True)
class Candidates:
    ids: list[UUID]
    lengths: Floats
    cosines: Floats
    """NaN where the memory or the query has no vector."""
    frequencies: Floats
    """A row for each memory, a column for each term of the plan."""


def gather(plan: Plan, scope: Scope) -> Candidates:
    rows = _fetch(plan, scope, exact=plan.exact)
    if not plan.exact and plan.vector is not None and len(rows) < plan.shortlist:
        # The walk gave up among deleted or hidden rows.
        rows = _fetch(plan, scope, exact=True)
    numbers = np.array([row[1:] for row in rows], float).reshape(len(rows), 2 + len(plan.terms))
    return Candidates(
        ids=[row[0] for row in rows],
        lengths=numbers[:, 0],
        cosines=numbers[:, 1],
        frequencies=np.nan_to_num(numbers[:, 2:]),
    )


def _fetch(plan: Plan, scope: Scope, *, exact: bool) -> list[Any]:
    vector = None if plan.vector is None else vectors.literal(plan.vector)
    texts = [term.text for term in plan.terms]
    in_scope = scope.memories
    if exact:
        settings, chosen, params = "", in_scope.sql, list(in_scope.params)
    else:
        settings = _SETTINGS
        lists = [_MATCHING]
        params = [texts, [t.rarity for t in plan.terms], [t.postings for t in plan.terms]]
        params += [*in_scope.params, plan.shortlist]
        if vector is not None:
            lists.append(_NEAREST)
            params += [embedding.MODEL, *in_scope.params, vector, plan.shortlist]
        union = " UNION ALL ".join(f"({sql.format(scope=in_scope.sql)})" for sql in lists)
        chosen = f"id = ANY(ARRAY({union}))"
    statement = _FEATURES.format(frequencies=", (terms -> %s)::int" * len(texts), chosen=chosen)
    with connection.cursor() as cursor:
        cursor.execute(settings + statement, [vector, embedding.MODEL, *texts, *params])
        while cursor.nextset():
            pass
        return list(cursor.fetchall())
