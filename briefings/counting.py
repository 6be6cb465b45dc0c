"""Counting stops at a bound, so that no summary costs more as a tenant grows."""

from dataclasses import dataclass

MOST_COUNTED = 1000


@dataclass(frozen=True)
class Count:
    count: int
    is_capped: bool
    """Whether there are more than were counted."""

    @property
    def figure(self) -> str:
        return f"{self.count:,}{'+' * self.is_capped}"
