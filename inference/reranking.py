"""A second opinion on a search's best candidates, from a model that reads each with the query."""

import functools
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, TypeAdapter

from inference.endpoints import Endpoint
from inference.errors import BadAnswer, ModelUnavailable
from inference.runtime import Files, Network, network, threads

Floats = NDArray[np.float64]


class Reranker(ABC):
    is_remote = False

    def fetch(self) -> None:  # noqa: B027 (only some have anything to fetch)
        """Downloads what it needs to run."""

    @abstractmethod
    def log_odds(self, query: str, texts: Sequence[str], *, timeout: float) -> Floats: ...


@dataclass(frozen=True)
class CrossEncoder(Reranker):
    files: Files

    def __str__(self) -> str:
        return self.files.name

    def fetch(self) -> None:
        self.files.fetch()

    def log_odds(self, query: str, texts: Sequence[str], *, timeout: float) -> Floats:
        deadline = time.monotonic() + timeout
        score = functools.partial(self._score, network(self.files), deadline, query)
        try:
            return np.array(list(threads.map(score, texts, timeout=timeout)))
        except TimeoutError:
            fix = "Raise RERANK_TIMEOUT, or choose a smaller model."
            raise ModelUnavailable(f"{self} took more than {timeout:.3g} s.", fix=fix) from None

    def _score(self, model: Network, deadline: float, query: str, text: str) -> float:
        if time.monotonic() > deadline:
            raise TimeoutError
        pair = model.encode((query, text))
        if len(pair.ids) <= model.window:
            logits = model.run(pair.ids, pair.type_ids)
            if logits.shape not in ((1,), (2,)):
                raise BadAnswer(f"{self} gives no score.", fix="Name a cross-encoder.")
            return float(logits[-1] - logits[:-1].sum())
        if len(query) > len(text):
            return self._score(model, deadline, query[: len(query) // 2], text)
        halves = text[: len(text) // 2], text[len(text) // 2 :]
        return max(self._score(model, deadline, query, half) for half in halves)


class _Score(BaseModel):
    index: int
    score: FiniteFloat = Field(validation_alias=AliasChoices("relevance_score", "score"))


class _Results(BaseModel):
    results: list[_Score] = Field(validation_alias=AliasChoices("results", "data"))


_REPLY = TypeAdapter[_Results | list[_Score]](_Results | list[_Score])
_TEI_BATCH = 32


@dataclass(frozen=True)
class RerankEndpoint(Reranker):
    """Cohere's wire format, which Jina, vLLM and llama.cpp share, or TEI's."""

    endpoint: Endpoint
    is_tei: bool
    is_remote = True

    def __str__(self) -> str:
        return str(self.endpoint)

    def log_odds(self, query: str, texts: Sequence[str], *, timeout: float) -> Floats:
        deadline, size = time.monotonic() + timeout, _TEI_BATCH if self.is_tei else len(texts)
        batches = (texts[at : at + size] for at in range(0, len(texts), size))
        scores = np.array([s for batch in batches for s in self._ask(query, batch, deadline)])
        if scores.min() < 0 or scores.max() > 1:
            return scores
        chances = np.clip(scores, 1e-6, 1 - 1e-6)
        return np.asarray(np.log(chances / (1 - chances)))

    def _ask(self, query: str, texts: Sequence[str], deadline: float) -> list[float]:
        body = {"model": self.endpoint.model, "query": query, "documents": list(texts)}
        tei_body = {"query": query, "texts": list(texts), "truncate": True}
        reply = self.endpoint.post(
            "/rerank",
            tei_body if self.is_tei else body,
            _REPLY,
            timeout=deadline - time.monotonic(),
            use="rerank",
        )
        scores = sorted(reply if isinstance(reply, list) else reply.results, key=lambda s: s.index)
        if [score.index for score in scores] != list(range(len(texts))):
            raise BadAnswer(f"{self} did not send one score for each text.")
        return [score.score for score in scores]
