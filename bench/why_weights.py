"""Fits the weights by which links are guessed to the labelled chains of the stories."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import click
import numpy as np

from bench.why import Place, interleaved, read_stories
from inference.embedding.base import Vector
from inference.embedding.local import LocalEmbedder
from knowledge.causes import beads, guessed_links
from knowledge.causes.guessed_links import AS_CAUSE, AS_EFFECT, SPOKEN_OF
from knowledge.causes.link_signals import Candidate, Floats, Signals, Telling, signals_of
from memory.indexing.terms import query_terms

_SHRINKAGE = 0.05
_WEIGHED = 6
_WORDS_BESIDE_COSINE = 0.12


class Example(NamedTuple):
    story: str
    signals: Signals
    causes: Floats
    effects: Floats
    """1 for each candidate that is the next step that way."""


class _Bead(NamedTuple):
    place: Place
    session: str
    text: str
    words: set[str]


def examples_of(kind: str, embed: Callable[[str], Vector]) -> Iterator[Example]:
    stories, earlier, counts = read_stories(kind), list[_Bead](), Counter[str]()
    chains = [[Place(story["name"], turn) for turn in story["chain"]] for story in stories]
    cause_of = {chain[n]: chain[n - 1] for chain in chains for n in range(1, len(chain))}
    for place, body in interleaved(stories):
        session, size = body["session_id"], len(earlier)
        sketches = beads.from_turn([message["content"] for message in body["turns"]])
        for telling in (each for each in map(Telling.of, sketches) if each.news and earlier):
            rarities = {
                word: math.log((size + 1) / (counts[word] + 0.5)) / guessed_links.rarest(size)
                for word in query_terms(telling.news)
            }
            found = _nearest(telling.news, earlier, rarities, embed)[: guessed_links.HITS_FOR_NEWS]
            if reason := telling.reason:
                found += _nearest(reason, earlier, rarities, embed)[: guessed_links.HITS_FOR_REASON]
            found = [bead for bead in earlier if bead in found or bead.session == session]
            topics = {
                name: np.mean([embed(b.text) for b in earlier if b.session == name], axis=0)
                for name in {bead.session for bead in found}
            }
            signals = signals_of(
                telling,
                [
                    Candidate(b.text, embed(b.text), b.session == session, topics[b.session])
                    for b in found
                ],
                vectors={t: embed(t) for t in [telling.news, reason, *telling.phrases]},
                rarities=rarities,
                on_usual_scale=lambda cosines: cosines,
            )
            causes = np.array([cause_of.get(place) == bead.place for bead in found], float)
            effects = np.array([cause_of.get(bead.place) == place for bead in found], float)
            yield Example(place.story, signals, causes, effects)
        for sketch in sketches:
            earlier.append(_Bead(place, session, sketch.content, set(query_terms(sketch.content))))
            counts.update(earlier[-1].words)


def _nearest(
    text: str, among: list[_Bead], rarities: dict[str, float], embed: Callable[[str], Vector]
) -> list[_Bead]:
    """Stands in for search, since no request shows the shortlist that a server has made."""
    words = set(query_terms(text))

    def score(bead: _Bead) -> float:
        shared = sum(rarities.get(word, 0) ** 2 for word in words & bead.words)
        return float(embed(bead.text) @ embed(text)) + _WORDS_BESIDE_COSINE * shared

    return sorted(among, key=score, reverse=True)


def _fit(choices: list[tuple[Floats, Floats]]) -> list[float]:
    """Each choice has a row of values for every option, and marks the right ones.

    Minimises their softmax loss by damped Newton steps.
    """
    weights = np.zeros(choices[0][0].shape[1])
    for step in range(20):
        gradient, hessian = _SHRINKAGE * weights, _SHRINKAGE * np.eye(len(weights))
        for values, right in choices:
            scores = values @ weights
            chances = np.exp(scores - np.logaddexp.reduce(scores))
            centred = values - chances @ values
            gradient -= (right / right.sum()) @ centred
            hessian += (centred.T * chances) @ centred
        weights -= min(1, 0.15 * (step + 1)) * np.linalg.solve(hessian, gradient)
    return list(weights.round(1).tolist())


def fitted(examples: list[Example]) -> dict[str, dict[str, float]]:
    rankings = [
        (np.array([each.signals[name] for name in SPOKEN_OF]).T, each.causes + each.effects)
        for each in examples
        if each.causes.any() or each.effects.any()
    ]
    spoken_of = dict(zip(SPOKEN_OF, _fit(rankings), strict=True))
    readings, split = [], len(AS_CAUSE)
    for each in examples:
        signals = guessed_links.with_shares(each.signals, spoken_of)
        for place in np.argsort(-signals["share"])[:_WEIGHED]:
            values = np.zeros((3, split + len(AS_EFFECT)))
            values[0, :split] = [signals[name][place] for name in AS_CAUSE]
            values[1, split:] = [signals[name][place] for name in AS_EFFECT]
            cause, effect = each.causes[place], each.effects[place]
            readings.append((values, np.array([cause, effect, 1 - cause - effect])))
    weights = _fit(readings)
    return {
        "SPOKEN_OF": spoken_of,
        "AS_CAUSE": dict(zip(AS_CAUSE, weights[:split], strict=True)),
        "AS_EFFECT": dict(zip(AS_EFFECT, weights[split:], strict=True)),
    }


@click.command()
def why_weights() -> None:
    """Fit the weights of guessed links, to the told and the varied stories."""
    embedder = LocalEmbedder().ready()
    embed = cache(lambda text: embedder.embed([text], "query")[0])
    examples = [each for kind in ("told", "varied") for each in examples_of(kind, embed)]
    for name, weights in fitted(examples).items():
        click.echo(f"{name} = {weights}")
