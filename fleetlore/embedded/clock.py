"""Gives the worker that imports this a clock, on a thread. `--beat` would cost a process."""

from typing import Any

from celery.beat import EmbeddedService, Scheduler
from celery.signals import worker_ready


@worker_ready.connect
def _start(sender: Any, **_: object) -> None:
    clock: Any = EmbeddedService(sender.app, thread=True, scheduler_cls=Scheduler)
    clock.start()
