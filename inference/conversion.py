"""Makes an ONNX file of a BERT model that is published without one, so that none needs PyTorch.

Weights become int8, as in the default embedder: a quarter of the size, and three times as fast.
"""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from inference.errors import ModelUnavailable

_INPUTS = ("input_ids", "token_type_ids")


def convert(weights: Path, config: dict[str, Any], target: Path) -> None:
    """The graph reads one text at a time, so it has no padding and no attention mask."""
    positions = config.get("position_embedding_type", "absolute")
    if (config.get("model_type"), config.get("hidden_act"), positions) != (
        "bert",
        "gelu",
        "absolute",
    ):
        raise ModelUnavailable(
            "It has no ONNX file, and only plain BERT models are converted.",
            fix="Export it with `optimum-cli export onnx`, and name that folder.",
        )
    graph = _Bert(load_file(weights), config)
    output = graph.encoder()
    if "BertForSequenceClassification" in config.get("architectures", ()):
        output = graph.classifier(output)
    onnx.save(graph.model(output), target)


class _Bert:
    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._weights = {name.removeprefix("bert."): value for name, value in weights.items()}
        self._config = config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names = (f"value_{number}" for number in itertools.count())

    def model(self, output: str) -> onnx.ModelProto:
        inputs = [helper.make_tensor_value_info(i, TensorProto.INT64, [1, "n"]) for i in _INPUTS]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def encoder(self) -> str:
        hidden = self._embeddings()
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attention(hidden, f"{layer}.attention.self")
            hidden = self._residual(hidden, attended, f"{layer}.attention.output")
            inner = self._dense(hidden, f"{layer}.intermediate.dense")
            activated = self._op("Gelu", inner, domain="com.microsoft")
            hidden = self._residual(hidden, activated, f"{layer}.output")
        return hidden

    def classifier(self, hidden: str) -> str:
        first_token = self._op("Gather", hidden, np.array(0), axis=1)
        return self._dense(self._op("Tanh", self._dense(first_token, "pooler.dense")), "classifier")

    def _embeddings(self) -> str:
        # The vocabulary is most of a multilingual model, so it is kept at half precision.
        table = self._weights["embeddings.word_embeddings.weight"].astype(np.float16)
        words = self._op("Cast", self._op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        length = self._op("Shape", "input_ids", start=1)
        places = self._floats("embeddings.position_embeddings.weight")
        segments = self._floats("embeddings.token_type_embeddings.weight")
        total = self._op("Add", words, self._op("Slice", places, np.array([0]), length))
        total = self._op("Add", total, self._op("Gather", segments, "token_type_ids"))
        return self._normalised(total, "embeddings")

    def _attention(self, hidden: str, name: str) -> str:
        width, heads = self._config["hidden_size"], self._config["num_attention_heads"]

        def by_head(part: str, order: list[int]) -> str:
            shape = np.array([1, -1, heads, width // heads])
            split = self._op("Reshape", self._dense(hidden, f"{name}.{part}"), shape)
            return self._op("Transpose", split, perm=order)

        scores = self._op("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scaled = self._op("Mul", scores, np.array(1 / math.sqrt(width // heads), np.float32))
        mixed = self._op("MatMul", self._op("Softmax", scaled), by_head("value", [0, 2, 1, 3]))
        joined = self._op("Transpose", mixed, perm=[0, 2, 1, 3])
        return self._op("Reshape", joined, np.array([1, -1, width]))

    def _residual(self, before: str, change: str, name: str) -> str:
        return self._normalised(self._op("Add", self._dense(change, f"{name}.dense"), before), name)

    def _normalised(self, value: str, name: str) -> str:
        scale, bias = (self._floats(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", value, scale, bias, epsilon=epsilon)

    def _dense(self, value: str, name: str) -> str:
        matrix = self._floats(f"{name}.weight").T
        # Seven bits, since processors without VNNI overflow on the products of eight.
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-8) / 63
        rounded = np.round(matrix / scales).astype(np.int8)
        zeros, bias = np.zeros(len(scales), np.int8), self._floats(f"{name}.bias")
        inputs = (value, rounded, scales, zeros, bias)
        return self._op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def _floats(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Adds a node, and returns the name of its output. Arrays become constants."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = next(self._names)
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name
