"""The optional last signal: a reranker's opinion of the best hits, added to their scores."""

from django.conf import settings

from governance.screening import Screen
from inference.reranking import Reranker
from memory.replies import MemoryReply

DEPTH = 30
WEIGHT = 0.3


def rerank(reranker: Reranker, query: str, hits: list[MemoryReply]) -> list[MemoryReply]:
    """Raises `ModelUnavailable`, with the hits untouched, if it has no answer by the deadline."""
    judged = hits[:DEPTH]
    texts = [query, *(hit.content for hit in judged)]
    if reranker.is_remote:
        texts = list(map(Screen("send").text, texts))
    odds = reranker.log_odds(texts[0], texts[1:], timeout=settings.RERANK_TIMEOUT)
    for hit, own in zip(judged, odds.tolist(), strict=True):
        # A successor is here for its predecessor's words, which the reranker does not see.
        gain = WEIGHT * ((odds.max() if hit.injected else own) - odds.min())
        hit.score = (hit.score or 0) + float(gain)
        if hit.score_parts is not None:
            hit.score_parts["reranker"] = float(gain)
    return sorted(hits, key=lambda hit: -(hit.score or 0))
