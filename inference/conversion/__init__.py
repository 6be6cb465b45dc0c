"""Makes an ONNX file of a model that is published without one, so that none needs PyTorch."""

from pathlib import Path
from typing import Any

import onnx
from safetensors.numpy import load_file

from inference.conversion.adapters import adapted
from inference.conversion.bert import Bert
from inference.conversion.deberta import Deberta
from inference.conversion.distilbert import DistilBert
from inference.errors import ModelUnavailable


def convert(weights: Path, config: dict[str, Any], target: Path, adapter: Path | None) -> None:
    """The graph reads one text at a time, so it has no padding and no attention mask."""
    for architecture in (Bert, Deberta, DistilBert):
        if architecture.describes(config):
            tensors = adapted(weights, adapter) if adapter else load_file(weights)
            onnx.save(architecture(tensors, config).model(), target)
            return
    raise ModelUnavailable(
        "It has no ONNX file, and only plain BERT, DistilBERT and DeBERTa-v3 models are converted.",
        fix="Export it with `optimum-cli export onnx`, and name that folder.",
    )
