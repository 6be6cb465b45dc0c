"""Any server that speaks OpenAI's /embeddings."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from django.conf import settings
from pydantic import BaseModel, PositiveInt, TypeAdapter

from core.outbound import WebAddress
from inference.embedding.base import Embedder, Use, Vector, unit
from inference.endpoints import OPENAI, ApiKey, Endpoint
from inference.errors import BadAnswer, ModelUnavailable, Rejected
from inference.quirks import Body, Concession, negotiate

_BATCH = 32  # TEI's default limit, and the lowest of the usual servers'.
_BACKGROUND_SECONDS = 60.0
_SHORTEST_PART = 16
# Each leaves room for an ending and special tokens in a window of the next power of two.
_WINDOWS = (100, 225, 480, 990)
# More than any usual tokenizer finds in prose, and about as many in codes and other scripts.
_TOKEN = re.compile(r"[A-Za-z][a-z]{0,3}|\S")
_CONCESSIONS = (
    # Voyage refuses "float", which is its default. Some proxies fail unless it is spelled out.
    Concession("encoding_format", ("encoding_format",)),
    # In Voyage's words alone: another server's refusal means that the model cannot be shortened.
    Concession("dimensions", ("argument 'dimensions'",), renamed="output_dimension"),
)


class _Item(BaseModel):
    index: int | None = None
    embedding: list[float]


class _Reply(BaseModel):
    data: list[_Item]


_REPLY = TypeAdapter(_Reply)


class _Call(NamedTuple):
    use: Use
    deadline: float
    is_probe: bool


def _in_background(parts: int, *, is_probe: bool) -> _Call:
    """A probe comes first, and may wait for the model to load. A text that hangs holds a worker."""
    allowed = min((4 + parts) * settings.EMBEDDING_TIMEOUT, _BACKGROUND_SECONDS)
    seconds = _BACKGROUND_SECONDS if is_probe else allowed
    return _Call("background", time.monotonic() + seconds, is_probe)


class RemoteEmbedder(Embedder):
    is_remote: ClassVar[bool] = True

    provider: Literal["openai"] = "openai"
    model: str = "text-embedding-3-small"
    base_url: WebAddress = OPENAI
    api_key: ApiKey = ""
    send_dimensions: bool = True
    truncate_to: PositiveInt | None = None

    def __str__(self) -> str:
        return self.model

    @property
    def _endpoint(self) -> Endpoint:
        return Endpoint(base_url=self.base_url, model=self.model, api_key=self.api_key)

    def ready(self) -> "RemoteEmbedder":
        return self.model_copy(update={"max_tokens": self.max_tokens or self._window()})

    def embed(self, texts: Sequence[str], use: Use) -> list[Vector]:
        return self._embed(texts, use, is_probe=False)

    def probe(self, text: str, use: Use) -> Vector:
        return self._embed([text], use, is_probe=True)[0]

    def _embed(self, texts: Sequence[str], use: Use, *, is_probe: bool) -> list[Vector]:
        call = _Call(use, time.monotonic() + settings.EMBEDDING_TIMEOUT, is_probe)
        room = (self.max_tokens or _WINDOWS[0]) - len(_TOKEN.findall(self.prefix(use)))
        split = [list(_parts(text, max(room, _SHORTEST_PART))) for text in texts]
        parts = [part for text in split for part in text]
        vectors: list[Vector] = []
        for at in range(0, len(parts), _BATCH):
            batch = parts[at : at + _BATCH]
            if use == "background":
                call = _in_background(len(batch), is_probe=is_probe)
            vectors += self._embed_parts(batch, call)
        remaining = iter(vectors)
        return [_joined(text, [next(remaining) for _ in text]) for text in split]

    def _embed_parts(self, parts: list[str], call: _Call) -> list[Vector]:
        """Providers word "too many" and "too long" each in their own way, so try less."""
        try:
            return self._ask([self.prefix(call.use) + part for part in parts], call)
        except Rejected:
            if len(parts) == 1 and len(parts[0]) <= _SHORTEST_PART:
                raise
        if len(parts) > 1:
            halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
            return [vector for half in halves for vector in self._embed_parts(half, call)]
        middle = len(parts[0]) // 2
        pieces = [piece for piece in (parts[0][:middle], parts[0][middle:]) if piece.strip()]
        return [_joined(pieces, [self._embed_parts([piece], call)[0] for piece in pieces])]

    def _ask(self, texts: list[str], call: _Call) -> list[Vector]:
        body: Body = {"model": self.model, "input": texts, "encoding_format": "float"}
        if self.truncate_to and self.send_dimensions:
            body["dimensions"] = self.truncate_to
        items = negotiate(self._endpoint, body, _CONCESSIONS, partial(self._post, call)).data

        by_place = {at if item.index is None else item.index: item for at, item in enumerate(items)}
        if len(items) != len(texts):
            raise BadAnswer(f"{self} did not send one vector for each text.")
        if sorted(by_place) != list(range(len(texts))):
            # LiteLLM does so when it has some of them cached. Fewer at a time settles it.
            raise Rejected(f"{self} numbered its vectors wrongly.", reason="")
        widths = {len(item.embedding) for item in items}
        if len(widths) > 1 or min(widths) < (self.truncate_to or 1):
            raise BadAnswer(
                f"{self} sent vectors of {' and '.join(map(str, sorted(widths)))} dimensions.",
                fix="OPENAI_EMBEDDING_TRUNCATE_TO_DIM cannot be more than the model has.",
            )
        ordered = (by_place[at].embedding[: self.truncate_to] for at in range(len(texts)))
        return [unit(np.array(numbers, np.float32)) for numbers in ordered]

    def _post(self, call: _Call, body: Body) -> _Reply:
        if (left := call.deadline - time.monotonic()) <= 0:
            raise ModelUnavailable(f"{self} is too slow for this many texts.")
        # A user's text may be too much for it, and that must shut out no other.
        return self._endpoint.post(
            "/embeddings",
            body,
            _REPLY,
            timeout=left,
            use=call.use,
            rest_after_timeout=call.is_probe,
        )

    def _window(self) -> int:
        """Some servers cut long input off without a word. Then its ending makes no difference."""
        read = _WINDOWS[0] // 2
        for length in _WINDOWS:
            texts = ["time " * length + ending * 8 for ending in ("red fish ", "old town ")]
            try:
                one, other = self._ask(texts, _in_background(len(texts), is_probe=True))
            except Rejected:
                break
            if np.linalg.norm(one - other) < 0.003:
                break
            read = length
        return read


def _parts(text: str, most_tokens: int) -> Iterator[str]:
    start = count = 0
    for token in _TOKEN.finditer(text):
        if count == most_tokens:
            cut = text.rfind(" ", (start + token.start()) // 2, token.start()) + 1 or token.start()
            yield text[start:cut]
            start, count = cut, len(_TOKEN.findall(text, cut, token.start()))
        count += 1
    yield text[start:]


def _joined(parts: list[str], vectors: list[Vector]) -> Vector:
    if len({len(vector) for vector in vectors}) > 1:
        raise BadAnswer("The embedder sent vectors of different dimensions.")
    return unit(np.average(vectors, axis=0, weights=[len(part) or 1 for part in parts]))
