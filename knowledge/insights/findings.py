"""What a focus finds, and the phrases in which it is told."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten

from memory.models import Memory

MOST_CITED = 20
_QUOTED_LENGTH = 200
_MOST_QUOTED = 3


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Its words come from `sources` alone, and not from the clock, so a repeat has the same."""

    headline: str
    what_happened: str
    why_it_matters: str
    recommended_action: str
    confidence: float
    sources: Sequence[Memory]


def quote(memory: Memory) -> str:
    words = shorten(memory.content, _QUOTED_LENGTH, placeholder="…")
    # A script without spaces has no word to cut at.
    return f'"{words if words != "…" else memory.content[:_QUOTED_LENGTH] + "…"}"'


def quotes(memories: Sequence[Memory]) -> str:
    return "; ".join(list(dict.fromkeys(map(quote, memories)))[:_MOST_QUOTED])


def authors(memories: Sequence[Memory]) -> list[str]:
    return sorted({memory.agent_id for memory in memories})


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(number: int, one: str, several: str) -> str:
    return f"{number} {one if number == 1 else several}"


def period(memories: Sequence[Memory]) -> str:
    days = sorted({(memory.ts_valid_start or memory.created_at).date() for memory in memories})
    return f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"


def support(memories: Sequence[Memory]) -> float:
    """A confidence that grows with the evidence, and faster with independent authors."""
    return round(min(0.2 + 0.1 * (len(memories) + len(authors(memories))), 0.9), 2)
