"""What the model is asked about a change, and how sure it must be."""

from inference.entailment import Entailment
from knowledge.facts.comparison.changes import Change, Kind
from knowledge.facts.comparison.clauses import Reading


def belief_in(change: Change, old: Reading, new: Reading, model: Entailment) -> float | None:
    """One fact at a time, since the older text's others may still hold."""
    fact, claim = change.rest.overlap.old, change.rest.overlap.new
    is_alone = sum(clause.sentence == fact.sentence for clause in old.clauses) == 1
    borrows_subject = fact.words[0].start < 0
    told = dict.fromkeys(clause.sentence for clause in (new.clauses if new.is_short else [claim]))
    return model.staleness(
        fact.sentence if is_alone and not borrows_subject else fact.text, " ".join(told)
    )


def belief_needed(change: Change) -> float:
    """The less the rules can show, the more rests on the model. Chosen on the open pairs."""
    if change.is_plain:
        return 0.1
    return 0.98 if change.kind is Kind.REWORDED else 0.8
