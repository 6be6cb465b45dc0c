"""The threads that serve requests. A `ThreadPoolExecutor` costs each request 0.3 ms more."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

from django.conf import settings

from core import budgets

Result = TypeVar("Result")
_Inbox = SimpleQueue[tuple[asyncio.Future[Any], Callable[[], Any]]]


class Threads:
    """Only the event loop hands out work, so nothing here needs a lock."""

    def __init__(self, count: int) -> None:
        self._free = asyncio.Semaphore(count)
        self._idle: list[_Inbox] = []

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """On the thread that was busy last, whose caches are warmest."""
        await self._free.acquire()
        inbox = self._idle.pop() if self._idle else self._start()
        done: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        inbox.put((done, partial(work, *arguments)))
        return await done

    def _start(self) -> _Inbox:
        inbox = _Inbox()
        threading.Thread(target=self._serve, args=[inbox], name="web", daemon=True).start()
        return inbox

    def _serve(self, inbox: _Inbox) -> NoReturn:
        while True:
            # In a call of its own, so that an idle thread holds no request and no reply.
            self._do(inbox, *inbox.get())

    def _do(self, inbox: _Inbox, done: asyncio.Future[Any], work: Callable[[], Any]) -> None:
        try:
            with budgets.within(settings.REQUEST_SECONDS):
                settle = partial(done.set_result, work())
        except BaseException as error:
            settle = partial(done.set_exception, error)
        # The loop may have closed meanwhile.
        with suppress(RuntimeError):
            done.get_loop().call_soon_threadsafe(self._finish, inbox, done, settle)

    def _finish(self, inbox: _Inbox, done: asyncio.Future[Any], settle: Callable[[], None]) -> None:
        self._idle.append(inbox)
        self._free.release()
        if not done.cancelled():
            settle()
