"""Fits the ranking's weights to the signals that a running server reports."""

from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from bench.conversations import Collection, read_conversations
from bench.facts import read_facts
from bench.server import Server, serving
from memory.search import signals

Floats = NDArray[np.float64]

FITTED = [s.__name__ for s in signals.BY_MEANING | signals.BY_WORDS | signals.BY_CUES]
_SHRINKAGE = 0.3


@dataclass
class Example:
    group: str
    kind: str
    values: Floats
    """A row for each of the best 200 candidates, a column for each fitted signal."""
    fixed: Floats
    """What the signals that are not fitted add."""
    wanted: Floats
    """Each candidate's share of the question's evidence."""

    def recall(self, weights: Floats) -> float:
        return float(self.wanted[np.argsort(-(self.values @ weights + self.fixed))[:10]].sum())


def _examples(server: Server, collection: Collection) -> list[Example]:
    agent, examples = server.loaded(collection), []
    agent.settle()
    for question in collection.questions:
        reply = agent.post("/search", {"query": question.text, "top_k": 200, "diagnostic": True})
        weights, hits = reply["diagnostic"]["weights"], reply["items"]
        # A successor that only inherits its place has no signals of its own.
        parts = [dict.fromkeys(FITTED, 0.0) | hit["score_parts"] for hit in hits]
        examples.append(
            Example(
                collection.name,
                question.kind,
                values=np.array([[p[name] / weights[name] for name in FITTED] for p in parts]),
                fixed=np.array([sum(p[name] for name in p.keys() - FITTED) for p in parts]),
                wanted=np.array([question.recall([hit]) for hit in hits]),
            )
        )
    return examples


def _fit(examples: list[Example], without: str | None = None) -> Floats:
    """Minimises the softmax loss of the evidence, which is convex, by damped Newton steps."""
    used = np.array([name != without for name in FITTED])
    weights = np.zeros(used.sum())
    for step in range(12):
        gradient, hessian = _SHRINKAGE * weights, _SHRINKAGE * np.eye(len(weights))
        for example in examples:
            values, share = example.values[:, used], example.wanted.sum()
            scores = values @ weights + example.fixed
            odds = np.exp(scores - scores.max())
            chances = odds / odds.sum()
            centred = values - chances @ values
            gradient -= example.wanted @ centred
            hessian += share * (centred.T * chances) @ centred
        weights -= min(1, 0.1 * (step + 1)) * np.linalg.solve(hessian, gradient)
    result = np.zeros(len(FITTED))
    result[used] = weights
    return result


def _cross_validate(chats: list[Example], facts: list[Example], without: str | None) -> str:
    recalls: dict[str, list[float]] = {"all": []}
    for held_out in sorted({example.group for example in chats}):
        weights = _fit([e for e in chats if e.group != held_out] + facts, without)
        for example in (e for e in chats if e.group == held_out):
            for kind in ("all", example.kind):
                recalls.setdefault(kind, []).append(example.recall(weights))
    return "  ".join(f"{kind} {np.mean(values):.3f}" for kind, values in recalls.items())


def fitting_share(facts: Collection) -> tuple[Collection, Collection]:
    """A fifth of the questions about facts are fitted to. The rest are only ever measured."""
    fitted = facts.questions[::5]
    measured = [question for number, question in enumerate(facts.questions) if number % 5]
    return replace(facts, questions=fitted), replace(facts, questions=measured)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def fit(data: Path) -> None:
    """Fit the signals' weights, and cross-validate by conversation, with and without each."""
    with serving() as server:
        chats = [e for chat in read_conversations(data) for e in _examples(server, chat)]
        facts = _examples(server, fitting_share(read_facts())[0])

    for name, weight in zip(FITTED, _fit(chats + facts), strict=True):
        click.echo(f"{name}: {weight:.2f}")
    for without in (None, *FITTED):
        label = f"without {without}" if without else "all signals"
        click.echo(f"{label:<26}{_cross_validate(chats, facts, without)}")
