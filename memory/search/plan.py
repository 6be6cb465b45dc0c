"""What a query asks for, read against the words and speakers that the reader can see."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from core.errors import Unavailable
from core.prepared import run_prepared
from core.sql import sql
from governance.screening import Screen
from inference.embedding.base import Vector
from inference.embedding.survey import Survey
from memory.indexing import dates, spaces, traits, vectors
from memory.indexing.function_words import without_function_words
from memory.indexing.keywords import EVERYONE
from memory.indexing.terms import identifiers, query_terms
from memory.models import TermCount
from memory.search.profile import Profile, search_settings
from memory.search.request import SearchRequest
from memory.search.scope import Scope

MAX_TERMS = 32
MAX_SPEAKERS = 4

_ASKS_FOR_NAME = re.compile(r"(?i)\b(?:who|whom|where|which|name[sd]?|called)\b")
_COUNTS = """
    SELECT term, sum(memories * readable), sum(memories), sum(occurrences * readable)::bigint
    FROM (
        SELECT term, memories, occurrences, ({readable} IS TRUE)::int AS readable
        FROM memory_termcount WHERE term = ANY({terms}::text[]) OFFSET 0
    ) counts GROUP BY term
"""


class Count(NamedTuple):
    readable: int = 0
    stored: int = 0
    """Hidden memories too. It may steer how an index is read, but never a score."""
    occurrences: int = 0


@dataclass(frozen=True, slots=True)
class Term:
    text: str
    count: Count
    rarity: float
    is_identifier: bool


@dataclass(frozen=True, slots=True)
class Plan:
    query: str
    vector: Vector | None
    """None while the embedder is down, and for a query that it cannot read."""
    is_degraded: bool
    """Whether the embedder is down."""
    vector_literal: str | None
    space: int
    survey: Survey | None
    terms: list[Term]
    """The rarest first."""
    speakers: dict[str, Count]
    """In the order in which the query names them."""
    period: dates.Period | None
    asks_when: bool
    asks_for_name: bool
    workspace: str | None
    now: datetime
    """The time that the question is asked from."""
    profile: Profile
    """With the request's own `top_k` and `min_similarity`."""
    words: Count
    history_tokens: int


def plan_query(request: SearchRequest, scope: Scope, profile: Profile) -> Plan:
    screen = Screen("read")
    query = screen.text(request.query)
    texts = query_terms(without_function_words(query))
    names = dict.fromkeys(filter(None, map(_name, traits.NAME.finditer(query))))
    wanted = [TermCount.ALL_WORDS, TermCount.ALL_TOKENS, *texts]
    wanted += [TermCount.SPEAKER + name for name in names]
    counts = _counts(scope, wanted)

    speaking = [name for name in names if TermCount.SPEAKER + name in counts][:MAX_SPEAKERS]
    words = counts.get(TermCount.ALL_WORDS, Count())
    # A word that no memory holds today may be in an earlier version of one.
    texts = [text for text in texts if text in counts or request.known_at]
    whole = identifiers(query)
    terms = [_term(text, counts.get(text, Count()), words, text in whole) for text in texts]

    embedded = vectors.try_embed([_topic(query, speaking)], "query")
    if (
        embedded is None
        and (request.semantic_mode or search_settings.current().semantic_mode) == "required"
    ):
        message = "The embedder is down, and semantic_mode is required."
        raise Unavailable(message, code="SEMANTIC_BACKEND_UNAVAILABLE")
    vector = embedded[0] if embedded else None
    now = request.valid_at or request.known_at or timezone.now()
    own_knobs = {"top_k": request.top_k, "min_similarity": request.min_similarity}
    return Plan(
        query=query,
        vector=vector,
        is_degraded=embedded is None,
        vector_literal=None if vector is None else vectors.literal(vector),
        space=spaces.current_id(),
        survey=None if vector is None else spaces.load(spaces.current_id(), "query").survey,
        terms=sorted(terms, key=lambda term: -term.rarity)[:MAX_TERMS],
        speakers={name: counts[TermCount.SPEAKER + name] for name in speaking},
        period=dates.named_period(query, now.date()),
        asks_when=dates.asks_when(query),
        asks_for_name=bool(_ASKS_FOR_NAME.search(query)),
        workspace=request.workspace and screen.label(request.workspace),
        now=now,
        profile=profile.model_copy(update={k: v for k, v in own_knobs.items() if v is not None}),
        words=words,
        history_tokens=counts.get(TermCount.ALL_TOKENS, Count()).occurrences,
    )


def _counts(scope: Scope, terms: list[str]) -> dict[str, Count]:
    """Of those that the reader has at all."""
    owners = {*scope.owners, *EVERYONE}
    asked = {TermCount.of(owner) + term: (owner, term) for owner in owners for term in terms}
    rows = run_prepared(sql(_COUNTS, readable=scope.term_counts, terms=list(asked)))
    counts: dict[str, Count] = {}
    for counted, readable, stored, occurrences in rows:
        owner, term = asked[counted]
        is_own, so_far = owner in scope.owners, counts.get(term, Count())
        counts[term] = Count(
            so_far.readable + readable * is_own,
            so_far.stored + stored * (owner in EVERYONE),
            so_far.occurrences + occurrences * is_own,
        )
    return {term: count for term, count in counts.items() if count.readable}


def _name(found: re.Match[str]) -> str | None:
    return traits.name_key(found["name"])


def _term(text: str, count: Count, words: Count, is_identifier: bool) -> Term:
    rarity = math.log(1 + (words.readable - count.readable + 0.5) / (count.readable + 0.5))
    return Term(text, count, rarity, is_identifier)


def _topic(query: str, speakers: list[str]) -> str:
    """The query without its speakers, whose names would pull it towards every "Thanks, Dana!"."""
    if not speakers:
        return query
    topic = traits.NAME.sub(lambda found: "" if _name(found) in speakers else found[0], query)
    return topic if query_terms(topic) else query
