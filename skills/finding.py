"""Finds served skills by what they say they are for. They are few enough to score them all."""

from collections.abc import Sequence

import numpy as np

from core.actor import Actor
from governance.screening import Screen
from inference.embedding.base import Vector
from memory.documents.schemas import Search
from memory.indexing import spaces, vectors
from memory.indexing.terms import text_terms, words
from memory.search import relevance
from memory.search.pool import Floats
from memory.search.profile import profile_of
from skills import selectors
from skills.models import SkillVersion
from skills.replies import light

_FOR_KEYWORDS = 0.3
# Enough to put what has worked ahead of its equal, and no more.
_FOR_WEIGHT = 0.05


def find_skills(*, actor: Actor, request: Search) -> list[tuple[SkillVersion, float | None]]:
    """Best first, each with its cosine, which is None where either has no vector."""
    served = selectors.installable(actor, request.fleet_id)
    candidates = list(served.defer("content", "files", "diff"))
    if not candidates:
        return []
    query = Screen("read").text(request.query)
    (asked,) = vectors.try_embed([query], "query") or [None]
    cosines = np.array(_cosines(asked, candidates), float)
    wanted = [set(spellings) for spellings in words(query)]
    purposes = [text_terms(_purpose(version), variants=True) for version in candidates]
    shared = np.array([sum(not word.isdisjoint(each) for word in wanted) for each in purposes])
    shared = shared / max(len(wanted), 1)
    is_kept = (shared > 0) | ~np.isnan(cosines)
    if asked is not None:
        least = request.min_relevance
        least = profile_of(actor).min_relevance if least is None else least
        is_kept &= _relevance(asked, cosines, shared) >= least

    weights = np.array([version.skill.weight for version in candidates])
    scores = np.nan_to_num(cosines) + _FOR_KEYWORDS * shared + _FOR_WEIGHT * weights
    best = [row for row in np.argsort(-scores, kind="stable") if is_kept[row]][: request.top_k]
    found = {
        candidates[row].id: None if np.isnan(cosines[row]) else float(cosines[row]) for row in best
    }
    whole = light(served, with_content=True).in_bulk(found)
    return [(whole[id], cosine) for id, cosine in found.items() if id in whole]


def _relevance(asked: Vector, cosines: Floats, shared: Floats) -> Floats:
    closeness = spaces.load(spaces.current_id(), "query").survey.closeness(asked, cosines)
    support = relevance.support_of(closeness, shared)
    best = np.argmax(support)
    return relevance.chance(support, relevance.clues_of(support[best], shared[best], len(support)))


def _purpose(version: SkillVersion) -> str:
    summary, tags = version.metadata.get("summary"), version.metadata.get("tags", [])
    return "\n".join(
        dict.fromkeys(filter(None, [version.name, summary, version.description, *tags]))
    )


def _cosines(asked: Vector | None, candidates: Sequence[SkillVersion]) -> list[float | None]:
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
