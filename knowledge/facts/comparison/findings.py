from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    REPLACES = "replaces"
    """The older statement has stopped being true."""
    UNCLEAR = "unclear"
    """They seem to disagree, and a person has to look."""
    SAME = "same"
    COMPATIBLE = "compatible"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    confidence: float
    reason: str
    """One sentence for a person. It quotes neither text, so it may be logged."""
    used_model: bool = False
