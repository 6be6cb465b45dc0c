"""Which earlier memories a new bead speaks of, and as its cause or its effect.

Each clause is put to the search pipeline, with its author's rights. Scores are log-odds, so the
hits and "none of these" share out a probability.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from core.actor import Actor
from memory.causal import wording
from memory.causal.beads import BECAUSE, Sketch
from memory.causal.relations import LEAST_CONFIDENCE
from memory.indexing.terms import query_terms
from memory.models import Relation
from memory.search.pipeline import search
from memory.search.request import SearchRequest

_MOST_CLAUSES = 2
_HITS = 8
_LEAST_SHARE = 0.15
_SUREST = 0.9
# What a hit must score to be as likely as that the words mean nothing known.
_AS_CAUSE, _AS_EFFECT, _AS_FINDING, _AS_TOPIC = 5.5, 8.5, 6.0, 5.5
_SAME_SESSION, _TURN_BEFORE = 0.5, 1.0
# Two things with one cause both hold its words, and neither explains the other.
_SIBLING = 2.0


class Guess(NamedTuple):
    relation: Relation
    other: UUID
    confidence: float
    is_effect: bool = False
    """Whether the other memory is the link's source."""


class _Unmetered(SearchRequest):
    def is_metered(self) -> bool:
        return False


@dataclass
class Guesser:
    actor: Actor
    session_id: str
    previous: UUID | None
    """The main bead of the turn before."""
    ignored: set[UUID]
    considered: dict[UUID, float] = field(default_factory=dict)
    """Every hit with its best score: the shortlist for an LLM."""

    def links_for(self, sketch: Sketch) -> list[Guess]:
        found: list[Guess] = []
        is_finding = wording.is_a_finding(sketch.content)
        for parts in _clauses_of(sketch):
            if wording.says_something(parts.cause):
                causes = self._meant_by(parts.cause, _AS_CAUSE, as_cause=True)
            else:
                causes = {self.previous: 0.8} if self.previous else {}
            found += _guesses(Relation.CAUSED_BY, causes, parts.sureness)
            if parts.sureness == 1 and wording.says_something(parts.effect):
                effects = self._meant_by(parts.effect, _AS_FINDING if is_finding else _AS_EFFECT)
                effects = {id: share for id, share in effects.items() if id not in causes}
                found += _guesses(Relation.CAUSED_BY, effects, 1.0, is_effect=True)
        topics = self._meant_by(sketch.content, _AS_TOPIC)
        if is_finding:
            found += _guesses(Relation.DIAGNOSES, topics, 0.9)
        else:
            found += _guesses(Relation.ASSOCIATED_WITH, topics, 1.0)
        first: dict[UUID, Guess] = {}
        return [first.setdefault(guess.other, guess) for guess in found if guess.other not in first]

    def _meant_by(self, words: str, bar: float, *, as_cause: bool = False) -> dict[UUID, float]:
        request = _Unmetered.model_validate(
            {"query": words[:1000], "top_k": _HITS, "rerank": False}
            | {"semantic_mode": "degraded_allowed"}
        )
        results = search(actor=self.actor, request=request)
        scores: dict[UUID, float] = {}
        for hit in results.hits:
            id = results.memories[hit.id].parent_id or hit.id
            if id not in self.ignored:
                score = (hit.score or 0) + _SAME_SESSION * (hit.run_id == self.session_id)
                score += _TURN_BEFORE * (id == self.previous)
                score -= _SIBLING * (as_cause and _only_in_its_reasons(words, hit.content))
                scores.setdefault(id, score)
                self.considered[id] = max(score, self.considered.get(id, score))
        total = math.exp(bar) + sum(map(math.exp, scores.values()))
        shares = {id: math.exp(score) / total for id, score in scores.items()}
        return {id: share for id, share in shares.items() if share >= _LEAST_SHARE}


def _clauses_of(sketch: Sketch) -> list[wording.Clauses]:
    found = []
    for place, line in enumerate(sketch.lines):
        if line.startswith(BECAUSE):
            found.append(wording.Clauses(line.removeprefix(BECAUSE), sketch.lines[0], 1.0))
        elif parts := wording.clauses(line):
            if place and not wording.says_something(parts.cause):
                parts = parts._replace(cause=sketch.lines[place - 1])
            found.append(parts)
    return sorted(found, key=lambda parts: -parts.sureness)[:_MOST_CLAUSES]


def _only_in_its_reasons(words: str, content: str) -> bool:
    def shared(texts: Iterable[str]) -> int:
        return len(set(query_terms(words)) & set(query_terms(" ".join(texts))))

    parts = {line: wording.clauses(line) for line in wording.sentences(content)}
    reasons = (each.cause for each in parts.values() if each)
    return shared(reasons) > shared(each.effect if each else line for line, each in parts.items())


def _guesses(
    relation: Relation, shares: dict[UUID, float], sureness: float, *, is_effect: bool = False
) -> list[Guess]:
    spread = (_SUREST - LEAST_CONFIDENCE) * sureness
    return [
        Guess(relation, id, round(LEAST_CONFIDENCE + spread * share, 2), is_effect)
        for id, share in shares.items()
    ]
