"""An ONNX model that runs in this process."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from core import budgets
from inference.embedding.base import Embedder, Use, Vector, unit
from inference.embedding.legibility import is_foreign, is_legible, is_monolingual
from inference.errors import ModelUnavailable
from inference.runtime import Files, Network, network, threads

# Pinned, because stored vectors are comparable only with those of the very same weights.
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"

_TEXTS_A_TURN = 12
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_lasttoken": "last",
    "pooling_mode_max_tokens": "max",
}
# Converted copies of these families leave out the files that say how they were trained.
_POOLED_BY_CLS = ("bge-", "snowflake-arctic-embed", "mxbai-embed")
_WINDOWS = {"all-minilm-l6-v2": 256, "paraphrase-multilingual-minilm-l12-v2": 128}


class LocalEmbedder(Embedder):
    provider: Literal["local"] = "local"
    model: str = DEFAULT_MODEL
    onnx_file: str | None = None
    pooling: Literal["mean", "cls", "last", "max"] | None = None

    def __str__(self) -> str:
        return self.model.partition("@")[0]

    @property
    def _files(self) -> Files:
        return Files(self.model, self.onnx_file)

    def fetch(self) -> None:
        self._files.fetch()

    def ready(self) -> "LocalEmbedder":
        files = self._files
        files.fetch()
        flags = files.description("1_Pooling/config.json")
        usual = "cls" if self.name.startswith(_POOLED_BY_CLS) else "mean"
        flagged = (mode for flag, mode in _POOLING_FLAGS.items() if flags.get(flag))
        prompts = files.description("config_sentence_transformers.json").get("prompts") or {}
        found = {
            "pooling": flags.get("pooling_mode") or next(flagged, "mean" if flags else usual),
            "query_prefix": prompts.get("query") or self.prefix("query"),
            "document_prefix": prompts.get("document")
            or prompts.get("passage")
            or self.prefix("write"),
            "max_tokens": _WINDOWS.get(self.name) or network(files).window,
        }
        pinned = self.model
        if not Path(self.model).is_absolute():
            pinned = f"{self}@{Path(files.folder() or '').name}"
        return LocalEmbedder.model_validate(
            found | self.model_dump(exclude_none=True) | {"model": pinned}
        )

    def reads(self, text: str) -> bool:
        return is_legible(network(self._files), text)

    def knows_one_language(self) -> bool:
        return is_monolingual(network(self._files))

    def finds_foreign(self, text: str) -> bool:
        return is_foreign(network(self._files), text)

    def embed(self, texts: Sequence[str], use: Use) -> list[Vector]:
        one = functools.partial(self._embed, network(self._files), self.prefix(use))
        if len(texts) == 1:
            return [one(texts[0])]
        # A few at a time, so that a long batch lets other requests' texts in between its own.
        vectors: list[Vector] = []
        for at in range(0, len(texts), _TEXTS_A_TURN):
            budgets.check()
            vectors += threads.map(one, texts[at : at + _TEXTS_A_TURN])
        return vectors

    def _embed(self, model: Network, prefix: str, text: str) -> Vector:
        window = min(self.max_tokens or model.window, model.window)
        ids = model.encode(prefix + text).ids
        if len(ids) <= window:
            return unit(self._pooled(model.run(ids)))

        opening, closing = _frame(model)
        opening += model.encode(prefix.rstrip(" "), framed=False).ids
        tokens, room = model.encode(text, framed=False).ids, window - len(opening) - len(closing)
        if room < 1:
            raise ModelUnavailable("The prefix fills the model's window.", fix="Shorten it.")
        parts = [tokens[at : at + room] for at in range(0, len(tokens), room)]
        vectors = [unit(self._pooled(model.run(opening + part + closing))) for part in parts]
        return unit(np.average(vectors, axis=0, weights=[len(part) for part in parts]))

    def _pooled(self, output: Vector) -> Vector:
        if output.ndim == 1:
            return output
        if self.pooling in ("cls", "last"):
            return np.asarray(output[0 if self.pooling == "cls" else -1])
        return np.asarray(output.max(axis=0) if self.pooling == "max" else output.sum(axis=0))


# Converted here to int8, which takes a quarter of the memory of the ONNX file that is published.
MULTILINGUAL = LocalEmbedder(
    model="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    onnx_file="model.safetensors",
)


def _frame(model: Network) -> tuple[list[int], list[int]]:
    """The special tokens before and after a text."""
    bare, framed = model.encode("a", framed=False).ids, model.encode("a").ids
    start = framed.index(bare[0])
    return list(framed[:start]), list(framed[start + len(bare) :])
