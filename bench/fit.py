"""Fits the ranking's weights to the signals that a running server reports."""

from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from bench.conversations import Collection
from bench.facts import read_facts
from bench.server import Server, serving
from bench.sets import DEPTHS, KEEP, read_sets
from memory.search import signals

Floats = NDArray[np.float64]

FITTED = [s.__name__ for s in signals.BY_MEANING | signals.BY_WORDS | signals.BY_CUES]
_CANDIDATES = 100
_SHRINKAGE = 0.3
_FOLDS = 5


@dataclass
class Examples:
    """A row for each question."""

    sets: NDArray[np.str_]
    folds: NDArray[np.int64]
    values: Floats
    """Of each fitted signal, for each of the best candidates."""
    fixed: Floats
    """What expansion and the signals that are not fitted add."""
    wanted: Floats
    """Each candidate's share of the question's evidence."""

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Examples":
        return Examples(*(column[rows] for column in vars(self).values()))

    def recalls(self, weights: Floats) -> Floats:
        order = np.argsort(-(self.values @ weights + self.fixed), axis=1)
        found = np.take_along_axis(self.wanted, order, axis=1).cumsum(axis=1)
        return found[np.arange(len(found)), [DEPTHS.get(name, 10) - 1 for name in self.sets]]


def _examples(server: Server, sets: dict[str, list[Collection]]) -> Examples:
    rows = []
    asking = {"top_k": _CANDIDATES, "min_relevance": 0, "diagnostic": True}
    for name, collections in sets.items():
        for place, collection in enumerate(collections):
            agent = server.settled(collection)
            for number, question in enumerate(collection.questions):
                reply = agent.post("/search", {"query": question.text} | asking)
                weights = reply["diagnostic"]["weights"]
                values, wanted = np.zeros((_CANDIDATES, len(FITTED))), np.zeros(_CANDIDATES)
                fixed = np.full(_CANDIDATES, -100.0)
                for row, hit in enumerate(reply["items"]):
                    # A successor that only inherits its place has no signals of its own.
                    parts = dict.fromkeys(FITTED, 0.0) | hit["score_parts"]
                    values[row] = [parts[signal] / weights[signal] for signal in FITTED]
                    fixed[row] = sum(parts[other] for other in parts.keys() - FITTED)
                    wanted[row] = question.recall([hit])
                fold = (place if len(collections) > 1 else number) % _FOLDS
                rows.append((name, fold, values, fixed, wanted))
    return Examples(*map(np.array, zip(*rows, strict=True)))


def _fit(examples: Examples, without: str | None = None) -> Floats:
    """Minimises the softmax loss of the evidence, which is convex, by damped Newton steps."""
    values = examples.values * [name != without for name in FITTED]
    shares, weights = examples.wanted.sum(axis=1, keepdims=True), np.zeros(len(FITTED))
    for step in range(12):
        scores = values @ weights + examples.fixed
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances = odds / odds.sum(axis=1, keepdims=True)
        centred = (values - chances[:, None] @ values).reshape(-1, len(FITTED))
        gradient = _SHRINKAGE * weights - examples.wanted.ravel() @ centred
        hessian = (centred.T * (shares * chances).ravel()) @ centred
        hessian += _SHRINKAGE * np.eye(len(FITTED))
        weights -= min(1, 0.1 * (step + 1)) * np.linalg.solve(hessian, gradient)
    return weights


def _held_out(examples: Examples, groups: NDArray[np.generic], without: str | None = None) -> str:
    """Each group is scored with weights that were fitted on the others."""
    recalls = np.zeros(len(groups))
    for group in set(groups):
        own = groups == group
        recalls[own] = examples[own].recalls(_fit(examples[~own], without))
    names = dict.fromkeys(examples.sets)
    return "  ".join(f"{name} {recalls[examples.sets == name].mean():.3f}" for name in names)


def fitting_share(facts: Collection) -> tuple[Collection, Collection]:
    """A fifth of the questions about facts are fitted to. The rest are only ever measured."""
    fitted = facts.questions[::5]
    measured = [question for number, question in enumerate(facts.questions) if number % 5]
    return replace(facts, questions=fitted), replace(facts, questions=measured)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@KEEP
def fit(data: Path, keep: Path | None) -> None:
    """Fit the signals' weights on all the sets, and cross-validate, with and without each."""
    with serving(keep) as server:
        examples = _examples(server, read_sets(data) | {"facts": [fitting_share(read_facts())[0]]})
    for name, weight in zip(FITTED, _fit(examples), strict=True):
        click.echo(f"{name}: {weight:.2f}")
    click.echo(f"{'each set by the others':<26}{_held_out(examples, examples.sets)}")
    for without in (None, *FITTED):
        label = f"without {without}" if without else "each fifth by the others"
        click.echo(f"{label:<26}{_held_out(examples, examples.folds, without)}")
