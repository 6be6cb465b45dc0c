"""Which tier a record calls for. It reads nothing, so these are all the rules that there are."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from briefings.trust.evidence import Piece, Sort
from core.actor import Trust

WINDOW = timedelta(days=30)
QUIET = timedelta(days=7)
MOST_FROM_ONE_WITNESS = 3
_HELPED_FOR_EACH_FAULT = 5
_FAILING = 3
_CORRECTED = 3
_REJECTED = 2

Evidence = Mapping[Sort, list[Piece]]


class Bar(NamedTuple):
    agents: int
    memories: int


BARS = {Trust.CROSS_FLEET: Bar(agents=3, memories=6), Trust.ADMIN: Bar(agents=5, memories=15)}
"""To leave trust 0 is an approval, which only a person gives."""


@dataclass(frozen=True)
class Past:
    """What has been decided about an agent's trust."""

    decided_at: datetime | None
    was_refused: bool
    """Whether that last decision was an undo or a decline."""
    was_overruled: bool
    """Whether it was one of those, or a person's lowering."""


@dataclass(frozen=True)
class Proposal:
    from_level: int
    trust_level: int
    reasons: list[str]


def proposal_from(
    evidence: Evidence, praised: Mapping[str, int], trust: int, past: Past, now: datetime
) -> Proposal | None:
    """Only what has happened since the last decision can call for another."""
    is_quiet = past.decided_at is not None and now < past.decided_at + QUIET
    if trust == Trust.RESTRICTED or (is_quiet and past.was_refused):
        return None
    fresh = since_decision(evidence, past)
    if reasons := _reasons_to_lower(fresh):
        return Proposal(trust, trust - 1, reasons)
    if is_quiet or trust == Trust.ADMIN or not is_clean(evidence):
        return None
    bar, earned = BARS[Trust(trust + 1)], credit(fresh, praised)
    if earned.agents < bar.agents or earned.memories < bar.memories:
        return None
    faults = _faults(evidence)
    return Proposal(
        trust,
        trust + 1,
        [
            f"{earned.agents} other agents succeeded with {earned.memories} of its memories. "
            f"Trust {trust + 1} takes {bar.agents} agents and {bar.memories} memories.",
            f"{faults or 'None'} of its memories failed another agent or had to be corrected, and "
            "none was rejected or rolled back.",
        ],
    )


def since_decision(evidence: Evidence, past: Past) -> Evidence:
    return {
        sort: [each for each in pieces if past.decided_at is None or each.at > past.decided_at]
        for sort, pieces in evidence.items()
    }


def credit(evidence: Evidence, praised: Mapping[str, int]) -> Bar:
    """Praise that the agent has returned cancels out, and no one friend counts for much."""
    given = Counter(str(each.witness) for each in evidence[Sort.SUCCESS])
    net = {name: count - praised.get(name, 0) for name, count in given.items()}
    counted = {name: min(count, MOST_FROM_ONE_WITNESS) for name, count in net.items() if count > 0}
    helped = memories_in([each for each in evidence[Sort.SUCCESS] if each.witness in counted])
    return Bar(len(counted), min(helped, sum(counted.values())))


def is_clean(evidence: Evidence) -> bool:
    if evidence[Sort.REJECTED] or evidence[Sort.ROLLED_BACK]:
        return False
    return _faults(evidence) * _HELPED_FOR_EACH_FAULT <= memories_in(evidence[Sort.SUCCESS])


def memories_in(pieces: list[Piece]) -> int:
    return len({each.statement for each in pieces})


def agents_in(pieces: list[Piece]) -> int:
    return len({each.witness for each in pieces} - {None})


def _faults(evidence: Evidence) -> int:
    return memories_in(evidence[Sort.FAILURE] + evidence[Sort.CORRECTED])


def _reasons_to_lower(evidence: Evidence) -> list[str]:
    helped, failures = memories_in(evidence[Sort.SUCCESS]), evidence[Sort.FAILURE]
    failed, reasons = memories_in(failures), []
    if taken := memories_in(evidence[Sort.ROLLED_BACK]):
        reasons.append(f"A rollback took back {taken} of its memories.")
    if (rejected := memories_in(evidence[Sort.REJECTED])) >= _REJECTED:
        reasons.append(f"A reviewer rejected {rejected} of its memories.")
    if (corrected := memories_in(evidence[Sort.CORRECTED])) >= _CORRECTED and corrected > helped:
        reasons.append(f"{corrected} of its memories had to be corrected, and {helped} helped.")
    # It takes several, so that no agent can bring another down.
    if min(agents_in(failures), failed) >= _FAILING and failed > helped:
        reasons.append(
            f"{agents_in(failures)} other agents failed with {failed} of its memories, "
            f"and {helped} helped."
        )
    return reasons
