import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


class Timings:
    def __init__(self) -> None:
        self.milliseconds: list[float] = []

    @contextmanager
    def measure(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.milliseconds.append((time.perf_counter() - started) * 1000)

    def percentile(self, percent: int) -> float:
        return float(np.percentile(self.milliseconds, percent))

    def __str__(self) -> str:
        return f"p50 {self.percentile(50):.1f} ms, p95 {self.percentile(95):.1f} ms"

    def in_units(self, unit: float) -> str:
        return (
            f"{self} ({self.percentile(50) / unit:.1f} and {self.percentile(95) / unit:.1f} units)"
        )
