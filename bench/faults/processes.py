"""Killing and freezing the run's own processes."""

from contextlib import suppress

import psutil

from bench.faults.waiting import wait_for
from fleetlore.embedded.child import Child


def children_of(child: Child) -> list[psutil.Process]:
    return list(filter(is_running, psutil.Process(child.pid).children()))


def has_begun(process: psutil.Process) -> bool:
    """For a moment after its fork, a process has only one thread, and so no watchdog."""
    try:
        return process.num_threads() > 1 or not is_running(process)
    except psutil.NoSuchProcess:
        return True


def freeze(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()


def thaw(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def freeze_family(child: Child) -> list[psutil.Process]:
    parent = psutil.Process(child.pid)
    parent.suspend()
    family = [parent]
    while fresh := [each for each in parent.children(recursive=True) if each not in family]:
        freeze(fresh)
        family += fresh
    return family


def kill_family(child: Child) -> None:
    """All are frozen first, so that none can tidy up after another, or start one more."""
    # The parent last: its death makes the kernel wake the frozen groups with SIGHUP, at which the
    # web server would start a worker that is not on the list.
    kill(freeze_family(child)[::-1])
    child.stop()


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    await_end(processes)


def await_end(processes: list[psutil.Process]) -> None:
    wait_for(f"the end of {processes}", lambda: not any(map(is_running, processes)), 0.05)


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
