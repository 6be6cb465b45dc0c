"""DeBERTa-v3 (He et al., 2021), whose attention weighs the distance between two tokens."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference.conversion.transformer import ROWS, Transformer

_VERSION_3 = {
    "model_type": "deberta-v2",
    "hidden_act": "gelu",
    "pooler_hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
    "max_relative_positions": -1,
    "position_biased_input": False,
    "relative_attention": True,
    "share_att_key": True,
    "type_vocab_size": 0,
}


class Deberta(Transformer):
    prefix = "deberta."
    inputs = ("input_ids",)

    @staticmethod
    def describes(config: dict[str, Any]) -> bool:
        is_version_3 = all(config.get(key) == value for key, value in _VERSION_3.items())
        return is_version_3 and not config.get("conv_kernel_size")

    def _embeddings(self) -> str:
        # The vocabulary is two thirds of the model, so it is int8 too, with a scale for each word.
        table = self._floats("embeddings.word_embeddings.weight")
        scales = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-8) / 127
        rounded = self._looked_up(np.round(table / scales).astype(np.int8), "input_ids")
        words = self._op("Mul", rounded, self._op("Gather", scales, "input_ids"))
        return self._normalised(words, "embeddings")

    def _attention(self, hidden: str, name: str) -> str:
        queries = self._by_head(hidden, f"{name}.query_proj", ROWS)
        keys = self._by_head(hidden, f"{name}.key_proj", ROWS)
        values = self._by_head(hidden, f"{name}.value_proj", ROWS)
        _, from_query, from_key = self._distances
        scores = self._op(
            "Sum",
            self._op("MatMul", queries, self._flipped(keys)),
            self._by_distance(queries, f"{name}.key_proj", from_query),
            self._flipped(self._by_distance(keys, f"{name}.query_proj", from_key)),
        )
        return self._mixed(scores, 1 / math.sqrt(3 * self._width // self._heads), values)

    def _pooled(self, first_token: str) -> str:
        return self._gelu(self._dense(first_token, "pooler.dense"))

    def _by_distance(self, tokens: str, projection: str, distances: str) -> str:
        """Scores each token against every distance, then picks the distance to each other token."""
        weight, bias = (self._floats(f"{projection}.{part}") for part in ("weight", "bias"))
        projected = self._bucket_vectors() @ weight.T + bias
        table = projected.reshape(1, len(projected), self._heads, -1).transpose(ROWS)
        # Whole rows are copied at once. To pick columns took a third of the model's time.
        vectors = self._flipped(
            self._looked_up(table.astype(np.float16), self._distances[0], axis=2)
        )
        return self._op("GatherElements", self._op("MatMul", tokens, vectors), distances, axis=3)

    @functools.cached_property
    def _distances(self) -> tuple[str, str, str]:
        """The buckets of distances 1-n to n-1, and each pair's place among them, from each end."""
        zero, one = np.array(0), np.array(1)
        length = self._op("Gather", self._op("Shape", "input_ids"), one)
        possible = self._op("Range", self._op("Sub", one, length), length, one)
        shifted = self._op("Add", possible, np.array(self._config["max_position_embeddings"]))
        places = self._op("Range", zero, length, one)
        apart = self._op("Sub", self._op("Unsqueeze", places, np.array([1])), places)
        indices = self._op("Add", apart, self._op("Sub", length, one))
        by_head = self._op("Expand", indices, np.array([1, self._heads, 1, 1]))
        return self._op("Gather", self._buckets(), shifted), by_head, self._flipped(by_head)

    def _buckets(self) -> NDArray[np.int64]:
        """Near distances have a bucket each, and far ones share, on a logarithmic scale."""
        span, longest = self._config["position_buckets"], self._config["max_position_embeddings"]
        near, distances = span // 2, np.arange(-longest, longest + 1)
        ratios = np.log(np.maximum(np.abs(distances), near) / near) / np.log((longest - 1) / near)
        far = np.sign(distances) * (np.ceil(ratios * (near - 1)) + near)
        buckets = np.where(np.abs(distances) <= near, distances, far) + span
        return np.asarray(np.clip(buckets, 0, 2 * span - 1), np.int64)

    def _bucket_vectors(self) -> NDArray[np.float32]:
        vectors = self._floats("encoder.rel_embeddings.weight")
        spread = np.sqrt(vectors.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        standard = (vectors - vectors.mean(axis=1, keepdims=True)) / spread
        scale, bias = (self._floats(f"encoder.LayerNorm.{part}") for part in ("weight", "bias"))
        return np.asarray(standard * scale + bias, np.float32)

    def _flipped(self, value: str) -> str:
        return self._op("Transpose", value, perm=[0, 1, 3, 2])
