"""Finds served skills by what they say they are for. They are few enough to score them all."""

from collections.abc import Sequence

import numpy as np

from core.actor import Actor
from governance.screening import Screen
from memory.indexing import spaces, vectors
from memory.indexing.terms import query_terms, text_terms
from skills import selectors
from skills.models import SkillVersion
from skills.replies import light

_FOR_KEYWORDS = 0.3
# Enough to put what has worked ahead of its equal, and no more.
_FOR_WEIGHT = 0.05


def find_skills(
    *, actor: Actor, query: str, fleet_id: str | None, top_k: int
) -> list[tuple[SkillVersion, float | None]]:
    """Best first, each with its cosine, which is None where either has no vector."""
    served = selectors.installable(actor, fleet_id)
    candidates = list(served.defer("content", "files", "diff"))
    if not candidates:
        return []
    query = Screen("read").text(query)
    cosines, wanted = _cosines(query, candidates), set(query_terms(query))
    scores = {}
    for version, cosine in zip(candidates, cosines, strict=True):
        shared = len(wanted & text_terms(_purpose(version)).keys()) / (len(wanted) or 1)
        if shared or cosine is not None:
            score = (cosine or 0) + _FOR_KEYWORDS * shared + _FOR_WEIGHT * version.skill.weight
            scores[version.id] = (score, cosine)
    best = sorted(scores, key=lambda id: -scores[id][0])[:top_k]
    whole = light(served, with_content=True).in_bulk(best)
    return [(whole[id], scores[id][1]) for id in best if id in whole]


def _purpose(version: SkillVersion) -> str:
    summary, tags = version.metadata.get("summary"), version.metadata.get("tags", [])
    return "\n".join(
        dict.fromkeys(filter(None, [version.name, summary, version.description, *tags]))
    )


def _cosines(query: str, candidates: Sequence[SkillVersion]) -> list[float | None]:
    (asked,) = vectors.try_embed([query], "query") or [None]
    if asked is None:
        return [None] * len(candidates)
    space = spaces.load(spaces.current_id(), "query")
    legible = [version for version in candidates if space.embedder.reads(_purpose(version))]
    new = [version for version in legible if version.vector_space != space.id]
    made = vectors.try_embed([_purpose(version) for version in new], "write") if new else []
    if made is None:
        return [None] * len(candidates)
    for version, vector in zip(new, made, strict=True):
        version.vector, version.vector_space = np.asarray(vector, np.float32).tobytes(), space.id
        version.save(update_fields=["vector", "vector_space"])
    cosines = {v.id: float(np.frombuffer(v.vector or b"", np.float32) @ asked) for v in legible}
    return [cosines.get(version.id) for version in candidates]
