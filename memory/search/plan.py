"""What a query asks for, and the cheapest sure way to look for it."""

import math
from dataclasses import dataclass

from django.db import connection

from inference.embedding import Vector
from memory.indexing import vectors
from memory.indexing.terms import query_terms
from memory.models import TermCount
from memory.search.scope import Scope

MAX_TERMS = 32
SHORTLIST = 50
POSTINGS_BUDGET = 3000

_STATISTICS = """
    SELECT term, sum(memories) FILTER (WHERE readable), sum(memories),
           sum(occurrences) FILTER (WHERE readable)::float
    FROM (SELECT *, {readable} AS readable FROM memory_termcount WHERE term = ANY(%s)) counts
    GROUP BY term
"""
_COUNT_UP_TO = "SELECT count(*) FROM (SELECT FROM memory_memory WHERE {scope} LIMIT %s) some_rows"


@dataclass(frozen=True)
class Term:
    text: str
    rarity: float
    postings: int
    """How many of its postings to read, best first."""


@dataclass(frozen=True)
class Plan:
    query: str
    vector: Vector | None
    """None while the embedder is down."""
    terms: list[Term]
    average_length: float
    shortlist: int
    exact: bool
    """Score everything in scope, instead of asking the indexes for a shortlist."""


def plan_query(query: str, scope: Scope, top_k: int) -> Plan:
    embedded = vectors.try_embed([query])
    shortlist = max(SHORTLIST, 2 * top_k)
    with connection.cursor() as cursor:
        cursor.execute(
            _STATISTICS.format(readable=scope.term_counts.sql),
            [*scope.term_counts.params, [TermCount.EVERYTHING, *query_terms(query)]],
        )
        counts = {term: numbers for term, *numbers in cursor.fetchall() if numbers[0]}
        readable, stored, words = counts.pop(TermCount.EVERYTHING, (0, 0, 0))

        # An index walk passes stored/in_scope rows for each that it keeps, and a step costs about
        # three exact comparisons. Below this size, comparing with all of the scope is cheaper.
        small = round(math.sqrt(3 * shortlist * stored))
        in_scope = readable
        if scope.is_filtered and readable > small:
            cursor.execute(
                _COUNT_UP_TO.format(scope=scope.memories.sql), [*scope.memories.params, small + 1]
            )
            (in_scope,) = cursor.fetchone()

    terms, budget = [], POSTINGS_BUDGET
    rarest = sorted(counts.items(), key=lambda item: (item[1][0], item[0]))[:MAX_TERMS]
    for position, (text, (with_term, with_term_stored, _)) in enumerate(rarest):
        share = min(with_term, budget // (len(rarest) - position))
        budget -= share
        rarity = math.log(1 + (readable - with_term + 0.5) / (with_term + 0.5))
        # Hidden postings lie among the readable ones, and must not crowd them out.
        terms.append(Term(text, rarity, postings=math.ceil(share * with_term_stored / with_term)))
    return Plan(
        query=query,
        vector=embedded[0] if embedded else None,
        terms=terms,
        average_length=max(words, 1) / max(readable, 1),
        shortlist=shortlist,
        exact=in_scope <= small,
    )
