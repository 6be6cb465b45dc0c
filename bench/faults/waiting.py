import time
from collections.abc import Callable

# Far more than anything needs, so that a slow machine breaks no promise.
PATIENCE_SECONDS = 600


class Stuck(Exception):
    pass


def wait_for(what: str, is_so: Callable[[], object], every: float = 0.2) -> float:
    """Returns the seconds that it took."""
    started = time.monotonic()
    while not is_so():
        if time.monotonic() > started + PATIENCE_SECONDS:
            raise Stuck(f"Waited {PATIENCE_SECONDS} s in vain for {what}.")
        time.sleep(every)
    return time.monotonic() - started
