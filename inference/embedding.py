"""Text to unit vectors, with a small model that runs in this process."""

import functools
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

Vector = NDArray[np.float32]

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384

# Pinned, because stored vectors are comparable only with those of the very same weights.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_WEIGHTS = "onnx/model_quantized.onnx"
_TOKENIZER = "tokenizer.json"
_WINDOW_TOKENS = 254
_TEXTS_A_TURN = 12

_loading = threading.Lock()
_batch_threads = ThreadPoolExecutor(min(4, os.cpu_count() or 1), thread_name_prefix="embed")


class EmbedderUnavailable(Exception):
    pass


class _LocalModel:
    def __init__(self, folder: Path) -> None:
        # Imported here so that processes which never embed do not pay for the runtime.
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        # Requests supply the parallelism; the runtime's own threads would only fight them.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            folder / _WEIGHTS, options, providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(folder / _TOKENIZER).compile()

    def embed(self, text: str) -> Vector:
        """The mean over all tokens. Long text is read window by window, and never cut off."""
        first, *tokens, last = self._tokenizer.encode(text, padding=None, truncation=None).ids
        total = np.zeros(DIMENSIONS, np.float32)
        for start in range(0, max(len(tokens), 1), _WINDOW_TOKENS):
            ids = np.array([[first, *tokens[start : start + _WINDOW_TOKENS], last]])
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            total += self._session.run(None, inputs)[0][0].sum(axis=0)
        total /= np.linalg.norm(total)
        return total


def embed(texts: Sequence[str]) -> list[Vector]:
    with _loading:
        model = _load(settings.EMBEDDING_MODEL_DIR)
    # Texts never share a run: int8 scales are set per run, so a vector would depend on its batch.
    if len(texts) == 1:
        return [model.embed(texts[0])]
    # A few at a time, so that a long batch lets other requests' texts in between its own.
    turns = (texts[start : start + _TEXTS_A_TURN] for start in range(0, len(texts), _TEXTS_A_TURN))
    return [vector for turn in turns for vector in _batch_threads.map(model.embed, turn)]


def download() -> None:
    """Fetches the model unless it is here already. Requests never do, so they cannot hang on it."""
    from huggingface_hub import hf_hub_download

    if settings.EMBEDDING_MODEL_DIR or _cached_folder():
        return
    try:
        for name in (_WEIGHTS, _TOKENIZER):
            hf_hub_download(MODEL, name, revision=_REVISION)
    except OSError as error:
        raise EmbedderUnavailable(f"Cannot download {MODEL}: {error}") from error


@functools.cache
def _load(chosen_folder: str) -> _LocalModel:
    folder = Path(chosen_folder) if chosen_folder else _cached_folder()
    if folder is None:
        raise EmbedderUnavailable(f"{MODEL} has not been downloaded.")
    try:
        return _LocalModel(folder)
    except Exception as error:  # The runtime's errors share no narrower base.
        raise EmbedderUnavailable(f"Cannot load {MODEL}: {error}") from error


def _cached_folder() -> Path | None:
    # Not hf_hub_download(local_files_only=True), which still calls the hub to build its headers.
    from huggingface_hub import try_to_load_from_cache

    weights, tokenizer = (
        try_to_load_from_cache(MODEL, name, revision=_REVISION) for name in (_WEIGHTS, _TOKENIZER)
    )
    if isinstance(weights, str) and isinstance(tokenizer, str):
        return Path(tokenizer).parent
    return None
