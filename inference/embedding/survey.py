"""What is found out about an embedder by asking it, once, before any vector is stored."""

import secrets
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from inference.embedding.base import Embedder, Use, Vector
from inference.errors import BadAnswer

MAX_DIMENSIONS = 4000  # What pgvector can index.

_SIGNATURE_TEXT = "The nightly backup of the billing database finished at 02:14."
# One model gives 0.98 or more on any processor, at any precision. Close relatives give far less.
_SAME_MODEL = 0.95

_PAIRS = {
    "When do the backups run?": "The database is copied to cold storage every night at two.",
    "Why did the release fail?": "The deploy broke because a migration timed out.",
    "What does Mira like to eat?": "Mira's favourite dish is mushroom risotto.",
    "Who approves refunds?": "Any repayment over fifty euros needs the finance lead's consent.",
    "Where did they go on holiday?": "We spent two weeks hiking in the mountains of Norway.",
    "How do I reset my password?": "Use the forgotten-login link on the sign-in page.",
    "What pet does he have?": "I adopted a grey kitten from the shelter last spring.",
    "Is the office open on Friday?": "The building is closed at the end of this week for repairs.",
    "Which instrument does she play?": "She has had violin lessons since she was six.",
    "What is the rate limit?": "The API accepts one hundred requests a minute from each client.",
    "How did the match end?": "Our team won the final by three goals to one.",
    "What did the doctor advise?": "The physician told him to rest his knee for a month.",
}
# What the default model, to which the ranking was fitted, gives these pairs.
_UNRELATED, _RELATED = 0.044, 0.433
# With the answers above, these stand for text that has nothing to do with a query.
_BYSTANDERS = [
    "Haha yes, that sounds great! Talk to you tomorrow.",
    "Thanks so much, I really appreciate it.",
    "ok",
    "Sam: I finally finished the quilt that I started last winter.",
    "Noor: No way, what happened next?",
    "It has been raining all week, and I am so tired of it.",
    "The harbour town was founded in 1724 and has about nine thousand inhabitants.",
    "A sonnet is a poem of fourteen lines with a fixed scheme of rhymes.",
    "Granite is a coarse rock that forms when magma cools slowly underground.",
    "Edith Marlowe (born 1951) is a Canadian sculptor, known for her work in bronze.",
    "The treaty ended the war, and the border has not moved since.",
    "Otters sleep on their backs and feed on shellfish.",
    "The film was released in 1998 to mixed reviews.",
    "Whisk the eggs with sugar until pale, and then fold in the flour.",
    "Set the log level to debug and restart the proxy.",
    "TypeError: cannot read properties of undefined",
    "The quarterly report is due to the board on the fifteenth.",
    "The tenant must give two months' notice in writing.",
    "Trains to the airport leave from platform four.",
    "Shares fell sharply after the announcement.",
]
# The default model's: how the questions' cosines with those scatter, and how far answers lead them.
_SCATTER, _LEAD = 0.0766, 0.388


class Survey(BaseModel):
    model_config = ConfigDict(frozen=True)

    signature: list[float]
    """The vector of one fixed text. Another model under the same name gives another."""
    unrelated: float
    related: float
    """Mean cosines of questions with others' answers, and with their own."""
    centre: list[float] = []
    """The mean vector of unrelated texts. A survey by 0.1.0 lacks it until the next start."""
    stretch: float = 1.0
    """What brings a query's cosines with those to the default model's scale."""

    @cached_property
    def _centre(self) -> Vector:
        return np.array(self.centre, np.float32)

    def closeness(self, query: Vector, cosines: Any) -> Any:
        """How far cosines lie above what this query has with any text, alike for every model."""
        if not self.centre:
            return self.on_usual_scale(cosines) - _UNRELATED / 2
        return (cosines - query @ self._centre) * self.stretch

    @property
    def dimensions(self) -> int:
        return len(self.signature)

    def is_of(self, signature: Vector | list[float]) -> bool:
        return (
            len(signature) == self.dimensions and np.dot(signature, self.signature) >= _SAME_MODEL
        )

    def on_usual_scale(self, cosines: Any) -> Any:
        """Some models put all cosines between 0.7 and 0.9, which would mute them in a score."""
        spread = self.related - self.unrelated
        if spread < 0.02:
            return cosines - self.unrelated
        stretch = min(max((_RELATED - _UNRELATED) / spread, 0.5), 6)
        return _UNRELATED + (cosines - self.unrelated) * stretch


def signature_of(embedder: Embedder, use: Use) -> Vector:
    unprefixed = embedder.model_copy(update={"query_prefix": "", "document_prefix": ""})
    return unprefixed.probe(_SIGNATURE_TEXT, use)


def new_sentence() -> str:
    """One that no proxy can answer from its cache while the model behind it is away."""
    return f"The next backup is number {secrets.randbelow(10**9)}."


def survey(embedder: Embedder) -> Survey:
    signature = signature_of(embedder, "background")
    if len(signature) > MAX_DIMENSIONS:
        raise BadAnswer(
            f"{embedder} has {len(signature):,} dimensions, and at most {MAX_DIMENSIONS:,} fit.",
            fix="Set OPENAI_EMBEDDING_TRUNCATE_TO_DIM, if the model was trained to allow that.",
        )
    as_queries = embedder.model_copy(update={"document_prefix": embedder.prefix("query")})
    questions = as_queries.embed(list(_PAIRS), "background")
    answers = embedder.embed([*_PAIRS.values(), *_BYSTANDERS], "background")
    if any(len(vector) != len(signature) for vector in questions + answers):
        raise BadAnswer(f"{embedder} sent vectors of different dimensions.")
    cosines = np.array(questions) @ np.array(answers).T
    own = np.eye(len(questions), len(answers), dtype=np.bool_)
    centre = np.mean(answers, axis=0)
    leads = cosines - (np.array(questions) @ centre)[:, None]
    # Scatter says how high an unrelated text can get, and the lead how low an answer can.
    by_scatter = _SCATTER / max(leads[~own].std(), 0.005)
    by_lead = _LEAD / max(leads[own].mean(), 0.02)
    return Survey(
        signature=signature.tolist(),
        unrelated=float(cosines[:, : len(_PAIRS)][~own[:, : len(_PAIRS)]].mean()),
        related=float(cosines[own].mean()),
        centre=centre.tolist(),
        stretch=float(by_scatter**0.8 * by_lead**0.2),
    )
