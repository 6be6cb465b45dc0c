"""How alike some pieces of work are, by their terms and their stored vectors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from core.sql import sql
from memory.indexing import spaces
from memory.models import Memory

Matrix = NDArray[np.float64]

_SUMS = """
    SELECT place, sum(vector::vector)::real[]
    FROM unnest({places}::int[], {ids}::uuid[]) member (place, memory_id)
    JOIN memory_embedding USING (memory_id) WHERE space = {space} AND vector IS NOT NULL
    GROUP BY place
"""


def likenesses(groups: Sequence[Sequence[Memory]], terms: Mapping[Memory, set[str]]) -> Matrix:
    """From 0 to 1 for each pair of groups. Where either lacks vectors, terms alone count."""
    by_terms = _by_terms([{term for m in group for term in terms[m]} for group in groups])
    centres, has_one = _centres(groups)
    if not has_one.any():
        return by_terms
    survey = spaces.load(spaces.current_id(), "background").survey
    by_meaning = np.clip(survey.on_usual_scale(centres @ centres.T), 0, 1)
    # Both must agree, since a form that two texts share brings their vectors close by itself.
    return np.where(np.outer(has_one, has_one), np.sqrt(by_terms * by_meaning), by_terms)


def _by_terms(terms: Sequence[set[str]]) -> Matrix:
    holders = defaultdict(list)
    for place, own in enumerate(terms):
        for term in own:
            holders[term].append(place)
    shared = np.zeros((len(terms), len(terms)))
    for places in holders.values():
        shared[np.ix_(places, places)] += 1
    sizes = np.sqrt(np.maximum(shared.diagonal(), 1))
    return np.asarray(shared / np.outer(sizes, sizes))


def _centres(groups: Sequence[Sequence[Memory]]) -> tuple[Matrix, NDArray[np.bool_]]:
    places = [place for place, group in enumerate(groups) for _ in group]
    ids = [memory.id for group in groups for memory in group]
    sums = dict(sql(_SUMS, places=places, ids=ids, space=spaces.current_id()).rows())
    centres = np.zeros((len(groups), len(next(iter(sums.values()), []))))
    for place, total in sums.items():
        centres[place] = total
    lengths = np.linalg.norm(centres, axis=1)
    return centres / np.maximum(lengths, 1e-9)[:, None], lengths > 0
