"""What each relation says about cause, and how much it counts."""

from memory.models import Link, Origin
from memory.models import Relation as R

TARGET_EXPLAINS = {R.CAUSED_BY: 0.9, R.BLOCKED_BY: 0.9, R.RESOLVES: 0.88, R.DERIVED_FROM: 0.8}
SOURCE_EXPLAINS = {
    R.LED_TO: 0.9,
    R.ENABLES: 0.9,
    R.UNBLOCKS: 0.9,
    R.DIAGNOSES: 0.88,
    R.SUPPORTS: 0.85,
    R.INVALIDATES: 0.7,
    R.CONSTRAINT_TRANSFORMED_INTO: 0.7,
}
# Likeness, order and containment. They count in search, but no chain follows them.
NOT_CAUSAL = {
    R.REFINES: 0.85,
    R.SUPERSEDES: 0.85,
    R.CONTRADICTS: 0.82,
    R.APPLIES_PATTERN_OF: 0.7,
    R.GENERALIZES: 0.7,
    R.PART_OF: 0.7,
    R.SIMILAR_PATTERN: 0.7,
    R.REVEALS_BIAS: 0.7,
    R.DUPLICATES: 0.6,
    R.ASSOCIATED_WITH: 0.6,
    R.FOLLOWS: 0.35,
}

# Other names for a relation, read from its other end.
INVERSES = {
    "causes": R.CAUSED_BY,
    "blocks": R.BLOCKED_BY,
    "superseded_by": R.SUPERSEDES,
    "precedes": R.FOLLOWS,
}
LEAST_CONFIDENCE = 0.45
# The confidence of a guess is its estimated chance. One below `LEAST_GUESS` is only a lead: it
# may raise a memory among the results of a question, and is part of no chain.
LEAST_GUESS, LEAST_LEAD = 0.2, 0.01

_WEIGHTS = TARGET_EXPLAINS | SOURCE_EXPLAINS | NOT_CAUSAL
_BY_ORIGIN = {Origin.AGENT: 1.0, Origin.MODEL: 0.85, Origin.HEURISTIC: 0.65}


def strength(link: Link) -> float:
    return _WEIGHTS[R(link.relation)] * _BY_ORIGIN[Origin(link.origin)] * link.confidence
