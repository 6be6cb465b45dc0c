"""Models that run in this process: getting their files, and running them on a text."""

import ctypes
import hashlib
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from core import budgets
from inference import hub
from inference.errors import ModelUnavailable

SAVED_WEIGHTS = "model.onnx"
_TOKENIZER = "tokenizer.json"
_UNCONVERTED = "model.safetensors"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", SAVED_WEIGHTS, _UNCONVERTED)
_DESCRIPTIONS = (
    "config.json",
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "1_Pooling/config.json",
)
_USUAL_WINDOW = 512
_ADAPTED_GRAPH = b"2"
"""Raise it when an adapted model converts to a better graph, so that each install makes that."""

threads = ThreadPoolExecutor(min(4, os.cpu_count() or 1), thread_name_prefix="model")


@dataclass(frozen=True)
class Files:
    name: str
    """A folder, or a model on the Hugging Face hub, perhaps with `@revision`."""
    onnx_file: str | None = None
    adapter: Path | None = None
    """Merged into the weights when they are converted, so a published ONNX file is of no use."""

    def fetch(self) -> None:
        """Downloads and converts what is missing. Requests never do, so they cannot hang on it."""
        self._download()
        weights = self._require_weights()
        if not (target := self._runnable(weights)).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            self._convert(weights, unfinished := target.with_suffix(f".{os.getpid()}"))
            unfinished.rename(target)

    def save_in(self, folder: Path, progress: hub.Progress) -> None:
        """Like `fetch`, into a folder that then stands alone. One process at a time may call it."""
        source = replace(self, onnx_file=_UNCONVERTED)
        source._download(progress)
        weights = source._require_weights()
        size, unfinished = weights.stat().st_size, folder / ".unfinished"
        progress(size, size)
        for name in (_TOKENIZER, "config.json"):
            content = (weights.parent / name).read_bytes()
            if not (folder / name).exists():
                unfinished.write_bytes(content)
                unfinished.rename(folder / name)
            elif (folder / name).read_bytes() != content:
                message = f"{folder} holds another model's {name}, but no {SAVED_WEIGHTS}."
                raise ModelUnavailable(message, fix="Complete that model, or empty the folder.")
        source._convert(weights, unfinished)
        unfinished.rename(folder / SAVED_WEIGHTS)

    def folder(self) -> Path | None:
        if Path(self.name).is_absolute():
            return Path(self.name)
        # Not hf_hub_download(local_files_only=True), which still calls the hub for its headers.
        from huggingface_hub import try_to_load_from_cache

        repository, _, revision = self.name.partition("@")
        try:
            found = try_to_load_from_cache(repository, _TOKENIZER, revision=revision or None)
        except ValueError:
            return None
        return Path(found).parent if isinstance(found, str) else None

    def description(self, file: str) -> dict[str, Any]:
        folder = self.folder()
        if folder is None or not (folder / file).exists():
            return {}
        return dict(json.loads((folder / file).read_bytes()))

    def onnx(self) -> Path:
        return self._runnable(self._require_weights())

    @property
    def _choices(self) -> tuple[str, ...]:
        if self.adapter:
            return (_UNCONVERTED,)
        return (self.onnx_file,) if self.onnx_file else _WEIGHTS

    def _weights(self) -> Path | None:
        folder = self.folder()
        if folder is None or not (folder / _TOKENIZER).exists():
            return None
        return next((folder / name for name in self._choices if (folder / name).exists()), None)

    def _require_weights(self) -> Path:
        if (weights := self._weights()) is None:
            raise ModelUnavailable(
                f"The files of {self.name} are not on this machine.",
                fix=f"It needs {_TOKENIZER} and one of: {', '.join(self._choices)}.",
            )
        return weights

    def _runnable(self, weights: Path) -> Path:
        if weights.name != _UNCONVERTED:
            return weights
        identity = f"{weights.resolve()} {weights.stat().st_mtime_ns}"
        digest = hashlib.sha256(identity.encode())
        if self.adapter:
            digest.update(self.adapter.read_bytes() + _ADAPTED_GRAPH)
        return Path(settings.CONVERTED_MODELS_DIR) / f"{digest.hexdigest()[:16]}.onnx"

    def _download(self, progress: hub.Progress | None = None) -> None:
        if self._weights() is None and not Path(self.name).is_absolute():
            hub.download(self.name, (*_DESCRIPTIONS, _TOKENIZER), self._choices, progress)

    def _convert(self, weights: Path, unfinished: Path) -> None:
        from inference.conversion import convert

        convert(weights, self.description("config.json"), unfinished, self.adapter)


class Network:
    """A tokenizer and the graph that reads its ids."""

    def __init__(self, files: Files) -> None:
        # Imported here so that processes which run no model do not pay for the runtime.
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        # Requests supply the parallelism; the runtime's own threads would only fight them.
        options.intra_op_num_threads = 1
        # It would keep a layout for each length of text, and run none of them faster.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            files.onnx(), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._tokenizer = Tokenizer.from_file(Path(files.folder() or "") / _TOKENIZER).compile()
        self.vocabulary_size: int = self._tokenizer.get_vocab_size()
        unknown = (self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>"))
        self.unknown_id: int | None = next((id for id in unknown if id is not None), None)
        limits = (
            files.description("sentence_bert_config.json").get("max_seq_length"),
            files.description("tokenizer_config.json").get("model_max_length"),
            files.description("config.json").get("max_position_embeddings"),
        )
        self.window = min((int(limit) for limit in limits if limit), default=_USUAL_WINDOW)
        labels = files.description("config.json").get("id2label", {})
        self.labels = [str(labels[place]).lower() for place in sorted(labels, key=int)]

    def encode(self, text: str | tuple[str, str], *, framed: bool = True) -> Any:
        return self._tokenizer.encode(
            text, add_special_tokens=framed, padding=None, truncation=None
        )

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids))

    def run(self, ids: list[int], segments: list[int] | None = None) -> NDArray[np.float32]:
        """Texts never share a run: int8 scales are set per run, so one would sway the others."""
        budgets.check()
        row = np.array([ids])
        known = {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "token_type_ids": np.array([segments]) if segments else np.zeros_like(row),
            "position_ids": np.arange(len(ids))[None],
        }
        try:
            (output,) = self._session.run([self._output], {n: known[n] for n in self._inputs})
        except Exception as error:  # The runtime's errors share no narrower base.
            raise ModelUnavailable(
                f"The model failed on {len(ids)} tokens ({type(error).__name__}).",
                fix="Check that it is a text encoder, and its length limit.",
            ) from None
        return np.asarray(output[0], np.float32)


_loading = threading.Lock()
_loaded: dict[Files, Network] = {}


def network(files: Files) -> Network:
    if files not in _loaded:
        with budgets.paused(), _loading:
            try:
                _loaded[files] = _loaded.get(files) or Network(files)
                _give_back_freed_memory()
            except ModelUnavailable:
                raise
            except Exception as error:
                fix = "Run `fleetlore doctor`. If its files are damaged, delete them first."
                raise ModelUnavailable(f"Cannot load {files.name}: {error}", fix=fix) from None
    return _loaded[files]


def _give_back_freed_memory() -> None:
    """Loading needs tens of megabytes for a moment, which glibc would keep."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
