"""Runs in mem0's own environment: reads collections on stdin, and writes hits and timings."""

import json
import logging
import sys
import tempfile
import time
from typing import Any

from fastembed import SparseTextEmbedding
from mem0 import Memory
from spacy.lang.en.stop_words import STOP_WORDS

from inference.embedding.local import LocalEmbedder

EMBEDDER = LocalEmbedder()
USER = {"user_id": "u"}


class SameEmbedder:
    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.embed_batch([text])[0]

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> list[list[float]]:
        return [vector.tolist() for vector in EMBEDDER.embed(texts, "query")]


class Verbatim:
    """In the LLM's place, it "extracts" each text as it is.

    With `infer=False`, mem0 would store the same texts, but link no entity to them.
    """

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts

    def generate_response(self, **_: Any) -> str:
        return json.dumps({"memory": [{"text": text} for text in self._texts]})


def filled(folder: str, texts: list[str]) -> Memory:
    store = {"path": folder, "embedding_model_dims": len(SameEmbedder().embed("any"))}
    mem0 = Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": f"{folder}/history.db",
        }
    )
    mem0.embedding_model, mem0.llm = SameEmbedder(), Verbatim(texts)
    # BM25 has no weights: all that fastembed would download is a list of stop words. It gets the
    # list by which mem0 has already filtered every memory and query.
    keywords = SparseTextEmbedding("Qdrant/bm25", specific_model_path=folder, stopwords=STOP_WORDS)
    mem0.vector_store._bm25_encoder = mem0.entity_store._bm25_encoder = keywords
    if len(mem0.add("The texts.", **USER)["results"]) != len(set(texts)):
        sys.exit("mem0 has not stored every text.")
    return mem0


def answer(texts: list[str], queries: list[str], pages: list[int]) -> list[dict[str, Any]]:
    """For each query, a search for each size of page."""
    with tempfile.TemporaryDirectory() as folder:
        mem0 = filled(folder, texts)

        def search(query: str, top_k: int) -> dict[str, Any]:
            started = time.perf_counter()
            found = mem0.search(query, filters=USER, top_k=top_k, threshold=0, explain=True)
            milliseconds = (time.perf_counter() - started) * 1000
            hits = [{"text": hit["memory"], **hit["score_details"]} for hit in found["results"]]
            return {"ms": milliseconds, "hits": hits}

        return [{str(top_k): search(query, top_k) for top_k in pages} for query in queries]


# mem0 goes on without an extra that fails, and only logs that.
logging.basicConfig(level=logging.WARNING)
json.dump([answer(**collection) for collection in json.load(sys.stdin)], sys.stdout)
