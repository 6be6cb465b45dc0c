"""What a long command tells whoever waits for it, on standard error."""

import sys
from contextlib import AbstractContextManager
from typing import Any

from tqdm import tqdm

from core import maintenance

_SECONDS_BETWEEN_LOG_LINES = 10


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def bar(doing: str, total: int, unit: str) -> "tqdm[Any]":
    pause = 0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES
    is_large = total >= 1000
    return tqdm(desc=doing, total=total, unit=unit, unit_scale=is_large, mininterval=pause)


def in_turn() -> AbstractContextManager[None]:
    return maintenance.alone(
        lambda: say("Waiting for another backup, restore, compaction or rebuild ...")
    )
