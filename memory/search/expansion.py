"""The answer may lie a step beyond what matches: in a linked memory, or one on the same entity."""

import math
import re
from uuid import UUID

from core.actor import Actor
from memory.indexing.terms import STOP_WORDS
from memory.mentions.names import name_id
from memory.search.index import Index
from memory.search.leads import Leads, Offer
from memory.search.loading import Loader
from memory.search.neighbours import (
    OVERLAP,
    Neighbour,
    Way,
    has_a_first_step,
    neighbours_of,
    starting_from,
)
from memory.search.plan import Plan
from memory.search.pool import Pool
from memory.search.ranking import Hit, Ranking, rank
from memory.search.ties import Tie, ties_of

_MOST_STARTS = 3
_MOST_POOLED = 100
# How far behind the best hit a walk may start, and go on.
_STARTS_WITHIN = 1.0
_GOES_ON_WITHIN = 2.0
# Scores are surer than they should be of which hit is the first step.
_TEMPERATURE = 3.0
# The log-odds against a neighbour: of any step, of a weak tie, and of being one among many.
_STEP = 0.8
_DOUBT = 2.0
_DILUTION = 0.5
# And those for it: of being close to the part of the query that the hit has left unanswered.
_ADDING = 5.0

_WORD = re.compile(r"[@#/]?\w+(?:[-./@#]\w+)*")
_MOST_WORDS = 24
_LONGEST_NAME = 3


def expand(
    actor: Actor, plan: Plan, index: Index, loader: Loader, ranking: Ranking, leads: Leads
) -> Ranking:
    """Ranks again, with the neighbours of the best hits, and then those of the best of these."""
    # Links and mentions are today's, so they cannot say what was known at another time.
    if index.scope.versions is not None or not ranking.hits:
        return ranking
    stepped_from, tied_from = set[UUID](), set[UUID]()
    starts = _best(ranking.hits, _STARTS_WITHIN)
    names = _names_in(plan)
    for _ in range(plan.profile.graph_max_hops):
        stepped_from |= {hit.id for hit in starts}
        reached = set[UUID]()
        if starts:
            speakers = set(ranking.pool.columns["speaker"].tolist()) - {None}
            first = starting_from([hit.id for hit in starts], names, speakers)
            # As a rule this page is the last, so it is read while that is found out.
            if loader.read(ranking.hits, has_a_first_step(first)):
                pooled = ranking.best(_MOST_POOLED)
                found = neighbours_of(actor, plan, index.scope, first, pooled=pooled)
                reached = _step(plan, found, starts, ranking.floor, leads)
        # The names that people drop in a chat lead nowhere that the turns around them do not.
        untied = [h for h in ranking.hits[:_MOST_STARTS] if not (h.is_turn or h.id in tied_from)]
        tied_from |= {hit.id for hit in untied}
        if untied:
            ties = ties_of(plan, index, loader.contents(untied))
            reached |= _tie(ties, untied, ranking.hits[0], leads)
        if not reached:
            break
        ranking = rank(
            plan, _with(plan, index, ranking.pool, reached), leads, yields=index.scope.yields
        )
        raised = (hit for hit in _best(ranking.hits, _GOES_ON_WITHIN) if _was_raised(hit))
        starts = [hit for hit in raised if hit.id not in stepped_from]
    return ranking


def _step(
    plan: Plan, found: list[Neighbour], starts: list[Hit], floor: float, leads: Leads
) -> set[UUID]:
    """Along entities and links. Gives the memories of which there is news."""
    reached = set()
    for neighbour in found:
        if neighbour.way is Way.ALIAS:
            is_news = leads.note_alias(neighbour.id)
        else:
            start = starts[neighbour.hit]
            offer = Offer(_passed_on(plan, start, neighbour), neighbour.way, start.id)
            is_news = offer.score > floor and leads.offer(neighbour.id, offer)
        if is_news:
            reached.add(neighbour.id)
    return reached


def _tie(ties: list[Tie], starts: list[Hit], best: Hit, leads: Leads) -> set[UUID]:
    scores = {hit.id: hit.score for hit in starts}
    for tie in ties:
        score = scores[tie.hit]
        leads.ties.append((tie, score, math.exp((score - best.score) / _TEMPERATURE)))
    return {tie.id for tie in ties}


def _best(hits: list[Hit], within: float) -> list[Hit]:
    return [hit for hit in hits[:_MOST_STARTS] if hit.score >= hits[0].score - within]


def _was_raised(hit: Hit) -> bool:
    return any(hit.parts.get(way) for way in Way)


def _passed_on(plan: Plan, hit: Hit, neighbour: Neighbour) -> float:
    """The hit's odds, times the chance that this is where it leads. So it never overtakes."""
    against = _STEP + _DILUTION * math.log(neighbour.crowd)
    against -= _DOUBT * math.log(max(neighbour.strength, 1e-6))
    if plan.survey and neighbour.cosine is not None and neighbour.likeness is not None:
        scaled = plan.survey.on_usual_scale
        against -= _ADDING * (scaled(neighbour.cosine) - OVERLAP * scaled(neighbour.likeness))
    return hit.score - math.log1p(math.exp(against))


def _with(plan: Plan, index: Index, pool: Pool, ids: set[UUID]) -> Pool:
    missing = [id for id in ids if pool.row_of(id) is None]
    return pool.plus(index.fetch(plan, missing)) if missing else pool


def _names_in(plan: Plan) -> set[UUID]:
    """Every phrase that could be a name, since queries are often typed without capitals."""
    words = _WORD.findall(plan.query.casefold())
    places = [place for place, word in enumerate(words) if word not in STOP_WORDS][:_MOST_WORDS]
    phrases = {
        " ".join(words[first : last + 1])
        for first in places
        for last in places
        if 0 <= last - first < _LONGEST_NAME
    }
    return set(map(name_id, phrases.difference(plan.speakers)))
