"""Groups the runs that solved the same problem."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain

import numpy as np

from memory.indexing.likeness import Matrix, likenesses
from memory.models import Memory
from skills.forge.runs import Audience, Run, terms_by_memory

_SAME_PROBLEM = 0.45
_FEWEST_COMMON_TERMS = 3
_MOST_COMMON_TERMS = 30


@dataclass(frozen=True)
class Cluster:
    runs: Sequence[Run]
    elsewhere: Sequence[Run] = ()
    """Other fleets' runs that are like these, and may not join them."""

    @cached_property
    def audience(self) -> Audience:
        return reduce(lambda a, b: a.joined(b) or a, (run.audience for run in self.runs))

    @cached_property
    def agents(self) -> set[str]:
        return {run.outcome.agent_id for run in self.runs}

    @cached_property
    def terms(self) -> list[str]:
        """Those in most of its runs, commonest first."""
        counts = Counter(term for run in self.runs for term in set(chain(*run.terms.values())))
        common = [term for term, count in counts.items() if 2 * count > len(self.runs)]
        return sorted(common, key=lambda term: (-counts[term], term))[:_MOST_COMMON_TERMS]

    @property
    def example(self) -> Memory:
        """A note to know it by: the opening one that has most of its terms."""
        terms = set(self.terms)
        run = max(self.runs, key=lambda run: len(terms & run.terms[run.material[0]]))
        return run.material[0]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.audience, sorted(self.terms))).encode()).hexdigest()[:16]


def clusters_of(runs: Sequence[Run]) -> list[Cluster]:
    """Largest first."""
    likeness = likenesses([run.material for run in runs], terms_by_memory(runs))

    def may_join(run: int, group: list[int]) -> bool:
        return all(runs[run].audience.joined(runs[other].audience) is not None for other in group)

    def cluster_of(group: list[int]) -> Cluster:
        alike = np.flatnonzero(likeness[group].mean(axis=0) >= _SAME_PROBLEM).tolist()
        barred = [
            runs[at] for at in alike if runs[at].audience.fleet_id and not may_join(at, group)
        ]
        return Cluster([runs[at] for at in group], barred)

    clusters = map(cluster_of, _grouped(likeness, may_join))
    telling = [cluster for cluster in clusters if len(cluster.terms) >= _FEWEST_COMMON_TERMS]
    return sorted(telling, key=lambda cluster: -len(cluster.runs))


def _grouped(likeness: Matrix, may_join: Callable[[int, list[int]], bool]) -> list[list[int]]:
    """Each joins the group that it is most like on average, so no chain links unlike things."""
    groups: list[list[int]] = []
    labels = np.zeros(len(likeness), dtype=int)
    for at, row in enumerate(likeness):
        means = np.bincount(labels[:at], weights=row[:at]) / np.bincount(labels[:at])
        near = sorted(np.flatnonzero(means >= _SAME_PROBLEM), key=lambda label: -means[label])
        labels[at] = next((label for label in near if may_join(at, groups[label])), len(groups))
        if labels[at] == len(groups):
            groups.append([])
        groups[labels[at]].append(at)
    return groups
