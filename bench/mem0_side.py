"""Runs in mem0's own environment: reads collections on stdin, and writes hits and timings."""

import json
import sys
import tempfile
import time
from typing import Any

from mem0 import Memory

from inference.embedding.local import LocalEmbedder

EMBEDDER = LocalEmbedder()


class SameEmbedder:
    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return list(EMBEDDER.embed([text], "query")[0].tolist())


def answer(memories: list[dict[str, Any]], queries: list[str]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        store = {"path": folder, "embedding_model_dims": len(SameEmbedder().embed("any"))}
        mem0 = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": f"{folder}/history.db",
            }
        )
        mem0.embedding_model = SameEmbedder()
        for memory in memories:
            mem0.add(memory["content"], user_id="u", metadata=memory["metadata"], infer=False)
        answers = []
        for query in queries:
            started = time.perf_counter()
            hits = mem0.search(query, filters={"user_id": "u"}, top_k=10, threshold=0)["results"]
            answers.append({"ms": (time.perf_counter() - started) * 1000, "hits": hits})
    return answers


json.dump([answer(**collection) for collection in json.load(sys.stdin)], sys.stdout)
