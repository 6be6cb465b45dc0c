"""DistilBERT (Sanh et al., 2019): a BERT without segments, whose parts have other names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference.conversion.bert import Bert

_BERTS_NAMES = {
    "distilbert.": "",
    "transformer.layer.": "encoder.layer.",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


class DistilBert(Bert):
    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        renamed = {_as_in_bert(name): value for name, value in weights.items()}
        renamed["embeddings.token_type_embeddings.weight"] = np.zeros((2, config["dim"]))
        sizes = {
            "hidden_size": config["dim"],
            "num_attention_heads": config["n_heads"],
            "num_hidden_layers": config["n_layers"],
            "layer_norm_eps": 1e-12,
        }
        super().__init__(renamed, config | sizes)

    @staticmethod
    def describes(config: dict[str, Any]) -> bool:
        return (config.get("model_type"), config.get("activation")) == ("distilbert", "gelu")

    def _pooled(self, first_token: str) -> str:
        return self._op("Relu", self._dense(first_token, "pre_classifier"))


def _as_in_bert(name: str) -> str:
    for own, berts in _BERTS_NAMES.items():
        name = name.replace(own, berts)
    return name
