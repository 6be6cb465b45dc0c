from collections.abc import Iterator

from knowledge.facts.comparison.changes import Change
from knowledge.facts.comparison.overlap import Overlap
from knowledge.facts.comparison.rules.amounts import new_measure, shifted_measure
from knowledge.facts.comparison.rules.denials import (
    denial,
    ends_something_else,
    speaks_of_the_others,
)
from knowledge.facts.comparison.rules.states import new_state, outcome
from knowledge.facts.comparison.rules.values import new_value


def changes_in(overlap: Overlap) -> Iterator[Change]:
    old, new = overlap.old, overlap.new
    if ends_something_else(overlap) or speaks_of_the_others(overlap):
        return
    is_flipped = (old.is_negated or old.is_ended) != (new.is_negated or new.is_ended)
    rules = [denial] if is_flipped else []
    if not (old.is_negated or new.is_negated):
        rules += [new_state] if is_flipped else [new_measure, new_state, new_value, shifted_measure]
    for rule in (*rules, outcome):
        change = rule(overlap)
        if change and change.rest.is_anchored and not change.rest.is_another_matter:
            yield change
