from dataclasses import dataclass
from enum import Enum, auto


class Verdict(Enum):
    REPLACES = auto()
    """It is told or certain that the older statement has stopped being true."""
    LIKELY = auto()
    """A suspicion that is strong, and covers all that the older one says."""
    SUSPECT = auto()


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    confidence: float
    reason: str
    """One sentence for a person. It quotes neither text, so it may be logged."""
    used_model: bool = False
