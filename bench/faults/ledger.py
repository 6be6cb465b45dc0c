"""What one tenant's agents were told."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

TOP = 10


class Written(NamedTuple):
    id: str
    content: str
    author: str = ""
    is_shared: bool = False
    """Otherwise only its author may read it."""
    door: int = 0
    """The web process that acknowledged it."""

    @property
    def query(self) -> dict[str, Any]:
        """No other memory has its last word."""
        return {"query": " ".join(self.content.split()[-5:]), "top_k": TOP}


@dataclass
class Ledger:
    written: list[Written] = field(default_factory=list)
    removed_at: dict[str, float] = field(default_factory=dict)
    """When each deletion or erasure was acknowledged."""
    erased: set[str] = field(default_factory=set)
    given_at: dict[tuple[str, str], float] = field(default_factory=dict)
    """For a reader and a memory, when the last request began that gave the one the other."""
    not_found_at_once: list[str] = field(default_factory=list)
    reads: Counter[str] = field(default_factory=Counter)
    retried: list[str] = field(default_factory=list)
    wrong_replies: Counter[str] = field(default_factory=Counter)

    @property
    def kept(self) -> list[Written]:
        return [each for each in self.written if each.id not in self.removed_at]


def memory_of(hit: dict[str, Any]) -> str:
    """The id that was acknowledged, also if the hit is one of its chunks."""
    return str((hit["metadata"] or {}).get("parent_memory_id") or hit["id"])
