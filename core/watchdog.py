"""Ends a process that is stuck, so that whatever started it starts another.

A thread of the process keeps putting off an alarm in the kernel. If the process is stopped, or one
thread never lets another run, the alarm goes off. The same thread ends the process once any work
is overdue. Its connections then close, and PostgreSQL rolls back whatever it had begun.
"""

import ctypes
import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

logger = logging.getLogger(__name__)

STUCK_SECONDS = int(os.environ.get("FLEETLORE_STUCK_SECONDS") or 60)
EXIT_STATUS = 70

overdue_at: dict[int, float] = {}
"""For each thread at work, the `time.monotonic()` from which it counts as stuck."""

_LOOK_SECONDS = 1
_SIGEV_SIGNAL = 0


def start() -> None:
    """Call it in each process. A fork inherits neither the thread nor the alarm."""
    if any(thread.name == "watchdog" for thread in threading.enumerate()):
        return
    overdue_at.clear()
    set_alarm = _alarm()
    set_alarm(STUCK_SECONDS)
    threading.Thread(target=_watch, args=[set_alarm], name="watchdog", daemon=True).start()


def _watch(set_alarm: Callable[[int], object]) -> NoReturn:
    while True:
        set_alarm(STUCK_SECONDS + _LOOK_SECONDS)
        time.sleep(_LOOK_SECONDS)
        now = time.monotonic()
        for thread, moment in overdue_at.copy().items():
            if moment < now and (frame := sys._current_frames().get(thread)):
                where = "".join(traceback.format_stack(frame))
                logger.critical("This process ends, since a thread is stuck at:\n%s", where)
                os._exit(EXIT_STATUS)


def _alarm() -> Callable[[int], object]:
    """Only SIGKILL reaches a stopped process, and only Linux has a timer that can send it."""
    if sys.platform != "linux":
        return signal.alarm
    timers, timer = ctypes.CDLL("librt.so.1", use_errno=True), ctypes.c_void_p()
    if timers.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(_Event()), ctypes.byref(timer)):
        raise OSError(ctypes.get_errno(), "The watchdog could not make its timer")
    # A `struct itimerspec`: no interval, and then the seconds and nanoseconds until it fires.
    times = ctypes.c_long * 4
    return lambda seconds: timers.timer_settime(timer, 0, times(0, 0, seconds, 0), None)


class _Event(ctypes.Structure):
    """A `struct sigevent` that asks for SIGKILL."""

    _fields_ = [
        ("value", ctypes.c_void_p),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("unused", ctypes.c_char * 52),
    ]

    def __init__(self) -> None:
        super().__init__(signal=signal.SIGKILL, notify=_SIGEV_SIGNAL)
