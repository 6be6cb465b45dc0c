"""Which earlier memories a new bead speaks of, and as its cause or its effect.

The search pipeline, with the author's rights, gives a shortlist. Each on it is then scored in
log-odds, so that they and "none of these" share out a probability.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

import numpy as np

from core.actor import Actor
from knowledge.causes import cues
from knowledge.causes.beads import BECAUSE, Sketch
from memory.indexing import spaces, vectors
from memory.indexing.terms import query_terms
from memory.models import Embedding, Memory, Relation
from memory.relations import LEAST_CONFIDENCE
from memory.search.pipeline import search
from memory.search.request import SearchRequest

_HITS_FOR_TEXT, _HITS_FOR_REASON = 30, 10
_MOST_REFERENCES = 5
_OPENING_WORDS = 6
_MOST_LINKS = 3
_LEAST_SHARE = 0.04
_SUREST = 0.9
# About two rare words in common.
_RESTATED = 1.5
# The cosine of unrelated texts.
_CHANCE = 0.15
# Fitted to the chains of bench/stories/told.toml.
WEIGHTS = {
    "meaning": 12.8,
    "meaning_of_reason": 7.3,
    "meaning_of_reference": 9.0,
    "shared_words": 2.2,
    "words_of_reason": 1.9,
    "news": 3.8,
    "same_session": 5.0,
}
NONE_OF_THESE = 9.0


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

    def links_for(self, sketch: Sketch) -> list[Guess]:
        news = " ".join(line for line in sketch.lines if cues.is_news(line))[:1000]
        reasons, guesses = _reasons(sketch), list[Guess]()
        if self.recent and any(not cues.says_something(each.cause) for each in reasons):
            guesses.append(Guess(Relation.CAUSED_BY, self.recent[0].id, 0.8))
        if not news:
            return guesses
        reason = " ".join(each.cause for each in reasons if cues.says_something(each.cause))
        signals = self._signals(news, reason[:1000])
        scores = {id: sum(WEIGHTS[n] * v for n, v in each.items()) for id, each in signals.items()}
        self.considered |= {id: max(s, self.considered.get(id, s)) for id, s in scores.items()}
        total = math.exp(NONE_OF_THESE) + sum(map(math.exp, scores.values()))
        for id in sorted(scores, key=lambda id: -scores[id])[:_MOST_LINKS]:
            share = math.exp(scores[id]) / total
            if share >= _LEAST_SHARE and all(id != guess.other for guess in guesses):
                confidence = round(LEAST_CONFIDENCE + (_SUREST - LEAST_CONFIDENCE) * share, 2)
                guesses += [
                    Guess(relation, id, confidence, is_effect)
                    for relation, is_effect in _readings(sketch, bool(reason), signals[id])
                ]
        return guesses

    def _signals(self, news: str, reason: str) -> dict[UUID, dict[str, float]]:
        passages = self._shortlist(news, _HITS_FOR_TEXT)
        passages += self._shortlist(reason, _HITS_FOR_REASON) if reason else []
        references = cues.references(news)[:_MOST_REFERENCES]
        passages = list({memory.id: memory for memory in [*passages, *self.recent]}.values())
        closeness = _closeness([news, *filter(None, [reason]), *references], passages)
        # With no connective, a sentence names its cause as its subject.
        cause = reason or " ".join(news.split()[:_OPENING_WORDS])
        in_news, in_cause = set(query_terms(news)), set(query_terms(cause))
        found: dict[UUID, dict[str, float]] = {}
        for memory in passages:
            words, close = set(query_terms(memory.content)), closeness.get(memory.id, {})
            its_news = filter(cues.is_news, cues.prose_sentences(memory.content))
            signals = {
                "meaning": close.get(news, 0),
                "meaning_of_reason": close.get(reason, 0),
                "meaning_of_reference": max((close.get(r, 0) for r in references), default=0),
                "shared_words": self._rarity_of(in_news & words),
                "words_of_reason": self._rarity_of(in_cause & words),
                "news": min(len(query_terms(" ".join(its_news))) / 16, 1),
                "same_session": memory.run_id == self.session_id,
            }
            if not close:
                # With no vector, words stand in for meaning.
                signals["meaning"] = min(signals["shared_words"] / 3, 0.5)
            found.setdefault(memory.whole_id, signals)
        return {id: signals for id, signals in found.items() if id not in self.ignored}

    def _shortlist(self, words: str, most: int) -> list[Memory]:
        asked = {
            "query": words,
            "top_k": most,
            "semantic_mode": "degraded_allowed",
            "rerank": False,
        }
        results = search(actor=self.actor, request=_Unmetered.model_validate(asked))
        # Beside that of a word which one memory has, so that a tenant's size does not matter.
        rarest = math.log(1 + (results.plan.words.readable - 0.5) / 1.5)
        self._rarities |= {term.text: term.rarity / rarest for term in results.plan.terms}
        return [results.memories[hit.id] for hit in results.hits]

    def _rarity_of(self, shared: set[str]) -> float:
        """Rare words count most, and many count for no more than three."""
        return sum(sorted(self._rarities.get(word, 0) ** 2 for word in shared)[-3:])


def _closeness(texts: list[str], passages: list[Memory]) -> dict[UUID, dict[str, float]]:
    """How far above chance each passage's cosine with each text is."""
    if not passages or (embedded := vectors.try_embed(texts, "query")) is None:
        return {}
    space = spaces.load(spaces.current_id(), "query")
    stored = Embedding.objects.filter(memory__in=passages, space=spaces.current_id())
    cosines = {row.memory_id: np.array(embedded) @ np.array(row.vector) for row in stored}
    return {
        id: dict(zip(texts, (space.survey.on_usual_scale(each) - _CHANCE).tolist(), strict=True))
        for id, each in cosines.items()
    }


def _readings(
    sketch: Sketch, has_reason: bool, signals: dict[str, float]
) -> list[tuple[Relation, bool]]:
    """How the bead may bear on a memory that it speaks of, and whether that is its effect."""
    in_reason, in_all = signals["words_of_reason"], signals["shared_words"]
    if has_reason and (
        in_reason > in_all / 3 or signals["meaning_of_reason"] > max(signals["meaning"], 0)
    ):
        return [(Relation.CAUSED_BY, False)]
    # "Turns out" and a restated event can both bring a cause to light, but need not.
    may_explain = cues.is_a_finding(sketch.content) or (has_reason and in_all >= _RESTATED)
    return [(Relation.ASSOCIATED_WITH, False), *[(Relation.CAUSED_BY, True)] * may_explain]


def _reasons(sketch: Sketch) -> list[cues.Clauses]:
    found = []
    for place, line in enumerate(sketch.lines):
        if line.startswith(BECAUSE):
            found.append(cues.Clauses(line.removeprefix(BECAUSE), sketch.lines[0], 1.0))
        elif not line.endswith("?") and (parts := cues.clauses(line)):
            if not cues.says_something(parts.cause):
                # The first line may have been said after the others.
                earlier = sketch.lines[:place] or filter(cues.is_news, sketch.lines[:0:-1])
                parts = parts._replace(cause=[parts.cause, *earlier][-1])
            found.append(parts)
    return sorted(found, key=lambda parts: -parts.sureness)[:2]
