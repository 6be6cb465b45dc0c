"""The parts of an ONNX graph that BERT and its descendants share.

Weights become int8, as in the default embedder: a quarter of the size, and three times as fast.
"""

import itertools
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

ROWS, COLUMNS = [0, 2, 1, 3], [0, 2, 3, 1]
"""How a head's tokens are laid out, for the left and the right side of a product."""


class Transformer(ABC):
    prefix: ClassVar[str]
    """What the names of the weights may start with."""
    inputs: ClassVar[tuple[str, ...]]

    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._weights = {name.removeprefix(self.prefix): value for name, value in weights.items()}
        self._config = config
        self._width: int = config["hidden_size"]
        self._heads: int = config["num_attention_heads"]
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names = (f"value_{number}" for number in itertools.count())

    @staticmethod
    @abstractmethod
    def describes(config: dict[str, Any]) -> bool: ...

    @abstractmethod
    def _embeddings(self) -> str: ...

    @abstractmethod
    def _attention(self, hidden: str, name: str) -> str: ...

    @abstractmethod
    def _pooled(self, first_token: str) -> str: ...

    def model(self) -> onnx.ModelProto:
        output = self._encoder()
        architectures = self._config.get("architectures", ())
        if any(name.endswith("ForSequenceClassification") for name in architectures):
            first_token = self._op("Gather", output, np.array(0), axis=1)
            output = self._dense(self._pooled(first_token), "classifier")
        elif any(name.endswith("ForTokenClassification") for name in architectures):
            output = self._dense(output, "classifier")
        ins = [helper.make_tensor_value_info(i, TensorProto.INT64, [1, "n"]) for i in self.inputs]
        outs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, type(self).__name__, ins, outs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def _encoder(self) -> str:
        hidden = self._embeddings()
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attention(hidden, f"{layer}.attention.self")
            hidden = self._residual(hidden, attended, f"{layer}.attention.output")
            inner = self._gelu(self._dense(hidden, f"{layer}.intermediate.dense"))
            hidden = self._residual(hidden, inner, f"{layer}.output")
        return hidden

    def _by_head(self, hidden: str, name: str, layout: list[int]) -> str:
        shape = np.array([1, -1, self._heads, self._width // self._heads])
        split = self._op("Reshape", self._dense(hidden, name), shape)
        return self._op("Transpose", split, perm=layout)

    def _mixed(self, scores: str, scale: float, values: str) -> str:
        shares = self._op("Softmax", self._op("Mul", scores, np.array(scale, np.float32)))
        joined = self._op("Transpose", self._op("MatMul", shares, values), perm=ROWS)
        return self._op("Reshape", joined, np.array([1, -1, self._width]))

    def _residual(self, before: str, change: str, name: str) -> str:
        return self._normalised(self._op("Add", self._dense(change, f"{name}.dense"), before), name)

    def _normalised(self, value: str, name: str) -> str:
        scale, bias = (self._floats(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", value, scale, bias, epsilon=epsilon)

    def _gelu(self, value: str) -> str:
        return self._op("Gelu", value, domain="com.microsoft")

    def _dense(self, value: str, name: str) -> str:
        matrix = self._floats(f"{name}.weight").T
        # Seven bits, since processors without VNNI overflow on the products of eight.
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-8) / 63
        rounded = np.round(matrix / scales).astype(np.int8)
        zeros, bias = np.zeros(len(scales), np.int8), self._floats(f"{name}.bias")
        inputs = (value, rounded, scales, zeros, bias)
        return self._op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def _looked_up(self, table: NDArray[Any], rows: str, axis: int = 0) -> str:
        """Only the rows that are needed are widened, so the table stays as small as it came."""
        return self._op("Cast", self._op("Gather", table, rows, axis=axis), to=TensorProto.FLOAT)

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
