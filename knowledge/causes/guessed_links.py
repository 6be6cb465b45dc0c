"""Which earlier memories may be a new bead's cause or its effect, and how likely that is.

The search pipeline, with the author's rights, gives a shortlist. Its memories share out the chance
of being the one that the bead speaks of. Each is then weighed as a cause, an effect and neither.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

import numpy as np

from core.actor import Actor
from core.sql import condition, sql
from inference.embedding.base import Vector
from knowledge.causes.beads import Sketch
from knowledge.causes.link_signals import Candidate, Floats, Signals, Telling, signals_of
from knowledge.causes.walker import reachable
from memory.indexing import spaces, vectors
from memory.models import Embedding, Memory, Relation
from memory.relations import LEAST_LEAD
from memory.search.pipeline import search
from memory.search.request import SearchRequest

HITS_FOR_NEWS, HITS_FOR_REASON = 30, 10
_MOST_LINKS = 3
_SUREST = 0.9
_POINTED_AT = 0.8
_OF_A_SESSION = 8
_TOPICS = """
    SELECT session, avg(vector)::real[] FROM unnest({sessions}::text[]) session, LATERAL (
        SELECT id FROM memory_memory WHERE run_id = session AND ({readable}) IS TRUE
        ORDER BY run_position DESC LIMIT {most}
    ) latest, LATERAL (
        SELECT vector FROM memory_embedding WHERE memory_id = latest.id AND space = {space} OFFSET 0
    ) embedded
    WHERE vector IS NOT NULL GROUP BY session
"""

# Log-odds, as `./run bench why-weights` prints them.
SPOKEN_OF = {
    "meaning": 9.6,
    "meaning_of_reason": 9.7,
    "meaning_of_phrase": 8.2,
    "commonplace": -7.3,
    "shared_words": 1.1,
    "words_of_reason": 1.1,
    "words_of_reference": 1.5,
    "news": 3.4,
    "same_session": 4.9,
    "same_topic": 3.7,
}
AS_CAUSE = {
    "always": -5.8,
    "share": 1.0,
    "meaning": 6.3,
    "meaning_of_reason": 3.3,
    "meaning_of_phrase": 2.8,
    "shared_words": 1.0,
    "news": 2.7,
    "tells_of_change": 1.1,
    "finding": -3.8,
    "commonplace": -8.8,
    "same_topic": 4.5,
    "repeats_effect": -3.9,
    "likeness": -6.0,
    "opens_alike": -2.0,
}
AS_EFFECT = {
    "always": -7.1,
    "share": 0.7,
    "meaning": 5.2,
    "shared_words": 1.7,
    "finding": 4.2,
    "repetition": -9.3,
    "repeats_effect": 4.5,
}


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
    recent: list[Memory]
    """The session's last few beads, with the main one of the turn before first."""
    ignored: set[UUID]
    considered: dict[UUID, float] = field(default_factory=dict)
    """Each memory that was scored, with its best score: the shortlist for an LLM."""
    _rarities: dict[str, float] = field(default_factory=dict)
    _vectors: dict[str, Vector] = field(default_factory=dict)

    def links_for(self, sketch: Sketch) -> list[Guess]:
        telling, guesses = Telling.of(sketch), dict[UUID, Guess]()
        if telling.news and (passages := self._shortlist(telling)):
            signals = with_shares(self._signals(telling, passages), SPOKEN_OF)
            odds = np.exp([_sum(signals, AS_CAUSE), _sum(signals, AS_EFFECT)])
            chances = np.minimum(odds / (1 + odds.sum(axis=0)), _SUREST).round(2).T.tolist()
            for id, share, (cause, effect) in zip(passages, signals["share"], chances, strict=True):
                self.considered[id] = max(share, self.considered.get(id, share))
                guesses[id] = Guess(Relation.CAUSED_BY, id, max(cause, effect), effect > cause)
        if telling.points_back and self.recent:
            before = self.recent[0].id
            guesses[before] = Guess(Relation.CAUSED_BY, before, _POINTED_AT)
        likeliest = sorted(guesses.values(), key=lambda guess: -guess.confidence)[:_MOST_LINKS]
        return [guess for guess in likeliest if guess.confidence >= LEAST_LEAD]

    def _shortlist(self, telling: Telling) -> dict[UUID, Memory]:
        """The best passage of each whole memory."""
        found = self._search(telling.news, HITS_FOR_NEWS)
        found += self._search(telling.reason, HITS_FOR_REASON) if telling.reason else []
        passages: dict[UUID, Memory] = {}
        for memory in [*found, *self.recent]:
            if memory.whole_id not in self.ignored:
                passages.setdefault(memory.whole_id, memory)
        return passages

    def _search(self, words: str, most: int) -> list[Memory]:
        asked = {
            "query": words,
            "top_k": most,
            "semantic_mode": "degraded_allowed",
            "rerank": False,
        }
        results = search(actor=self.actor, request=_Unmetered.model_validate(asked))
        plan = results.plan
        self._rarities |= {t.text: t.rarity / rarest(plan.words.readable) for t in plan.terms}
        if plan.vector is not None:
            self._vectors[words] = plan.vector
        return [results.memories[hit.id] for hit in results.hits]

    def _signals(self, telling: Telling, passages: dict[UUID, Memory]) -> Signals:
        texts = filter(None, dict.fromkeys([telling.news, telling.reason, *telling.phrases]))
        missing = [text for text in texts if text not in self._vectors]
        embedded = vectors.try_embed(missing, "query") if missing else []
        made = zip(missing, embedded or [], strict=False)
        self._vectors |= {text: vector for text, vector in made if vector is not None}
        space = spaces.load(spaces.current_id(), "query")
        rows = Embedding.objects.filter(memory__in=passages.values(), space=space.id)
        stored = {row.memory_id: np.array(row.vector) for row in rows.exclude(vector=None)}
        topics = self._topics({each.run_id for each in passages.values() if each.run_id}, space.id)
        candidates = [
            Candidate(
                m.content, stored.get(m.id), m.run_id == self.session_id, topics.get(m.run_id)
            )
            for m in passages.values()
        ]
        return signals_of(
            telling,
            candidates,
            vectors=self._vectors if embedded is not None and telling.news in self._vectors else {},
            rarities=self._rarities,
            on_usual_scale=space.survey.on_usual_scale,
        )

    def _topics(self, sessions: set[str], space: int) -> dict[str | None, Vector]:
        """From what the author may read, or a confidence would tell of the rest."""
        readable = condition(Memory, reachable(self.actor, None))
        statement = sql(
            _TOPICS, sessions=list(sessions), readable=readable, space=space, most=_OF_A_SESSION
        )
        return {name: np.array(topic, np.float32) for name, topic in statement.rows()}


def rarest(memories: int) -> float:
    """The rarity of a word that one memory has. Beside it, a tenant's size does not matter."""
    return math.log(1 + (memories - 0.5) / 1.5)


def with_shares(signals: Signals, weights: Mapping[str, float]) -> Signals:
    """Adds `share`: the log of each one's chance of being meant, if any of them is."""
    scores = _sum(signals, weights)
    return signals | {"share": scores - np.logaddexp.reduce(scores)}


def _sum(signals: Signals, weights: Mapping[str, float]) -> Floats:
    total: Floats = np.dot(list(weights.values()), [signals[name] for name in weights])
    return total
