"""Caches of what is worked out from users' text. They are emptied, so that no erased text stays."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
Result = TypeVar("Result")

KEPT_SECONDS = 60.0

_caches: list[Any] = []
_is_due_to_empty = threading.Event()
os.register_at_fork(after_in_child=_is_due_to_empty.clear)


def cached_briefly(most: int) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    def decorate(function: Callable[P, Result]) -> Callable[P, Result]:
        @functools.lru_cache(maxsize=most)
        @functools.wraps(function)
        def cached(*args: Any, **kwargs: Any) -> Result:
            try:
                return function(*args, **kwargs)
            finally:
                _empty_soon()

        _caches.append(cached)
        return cast(Callable[P, Result], cached)

    return decorate


def _empty_soon() -> None:
    if not _is_due_to_empty.is_set():
        _is_due_to_empty.set()
        timer = threading.Timer(KEPT_SECONDS, _empty)
        timer.daemon = True
        timer.start()


def _empty() -> None:
    _is_due_to_empty.clear()
    for cache in _caches:
        cache.cache_clear()
