"""Which faults strike when. The seed decides their order, but not what they catch under way."""

import itertools
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from random import Random
from threading import Event
from typing import NamedTuple

_MOST_AT_ONCE = 8
_SECONDS_APART = 1.0


class Kind(NamedTuple):
    """In its name and its targets, `{}` stands for the number of a web host or a worker."""

    share: int
    """How many of a whole deck are of this kind."""
    targets: str
    """What no other fault may strike meanwhile, with commas between."""


class Fault(NamedTuple):
    kind: str
    number: int
    lasts: float
    targets: frozenset[str]

    def __str__(self) -> str:
        return self.kind.format(self.number)


def deal(kinds: Mapping[str, Kind], count: int, seed: int) -> list[Fault]:
    """One of each kind, and the rest by their shares."""
    random = Random(seed)
    rest = [name for name, kind in kinds.items() for _ in range(kind.share - 1)]
    deck = random.sample(list(kinds), len(kinds)) + random.sample(rest, len(rest))
    faults = []
    for name in random.sample(list(itertools.islice(itertools.cycle(deck), count)), count):
        number = random.choice((1, 2))
        targets = frozenset(kinds[name].targets.replace("{}", str(number)).split(", "))
        faults.append(Fault(name, number, random.uniform(1, 5), targets))
    return faults


def overlap(faults: Sequence[Fault], inflict: Callable[[Fault], None], enough: Event) -> None:
    """Starts each as soon as its targets are free, and returns when all are over."""
    waiting = list(faults)
    running: dict[Future[None], Fault] = {}
    with ThreadPoolExecutor(_MOST_AT_ONCE) as threads:
        while running or (waiting and not enough.is_set()):
            taken = {target for fault in running.values() for target in fault.targets}
            has_room = len(running) < _MOST_AT_ONCE and not enough.is_set()
            if has_room and (fault := _next_free(waiting, taken)):
                waiting.remove(fault)
                running[threads.submit(inflict, fault)] = fault
                time.sleep(_SECONDS_APART)
            else:
                wait(running, return_when=FIRST_COMPLETED)
            for over in [each for each in running if each.done()]:
                del running[over]
                over.result()


def _next_free(waiting: list[Fault], taken: set[str]) -> Fault | None:
    for fault in waiting:
        if taken.isdisjoint(fault.targets):
            return fault
        # Or one with several targets would never find them all free.
        taken |= fault.targets
    return None
