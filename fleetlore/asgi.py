"""The server's one application. Django runs as WSGI, which costs a third of its ASGI handler."""

import asyncio
import gc
import os
from contextlib import suppress
from typing import NoReturn

from django.conf import settings
from django.db import DatabaseError, connection
from django.urls import get_resolver

from core import budgets, watchdog
from core.batching import flush_all
from fleetlore.bridge import Message, Receive, Send, WsgiBridge
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.locks import open_lock
from fleetlore.garbage import Garbage
from fleetlore.handler import get_application
from fleetlore.threads import Threads

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleetlore.settings")

watchdog.start()
wsgi = get_application()

# These import models, so they must follow Django's set-up.
from fleetlore import monitoring  # noqa: E402
from fleetlore.lanes import BulkLanes  # noqa: E402
from fleetlore.mcp.mounting import McpMount  # noqa: E402
from governance import redaction  # noqa: E402
from inference import configured  # noqa: E402
from inference.errors import ModelUnavailable  # noqa: E402
from memory.indexing import spaces  # noqa: E402
from memory.resident.residents import residents  # noqa: E402

threads = Threads(settings.WEB_THREADS)
lanes = BulkLanes(max(settings.WEB_THREADS // 2, 1))
django = WsgiBridge(wsgi, threads=threads, turn=lanes.turn, max_body=settings.MAX_BODY_BYTES)
mcp = McpMount(threads, lanes)
garbage = Garbage()


def _warm_up() -> None:
    get_resolver().check()
    redaction.warm_up()
    with open_lock(DataFolder.from_environment().preparing) as preparing:
        preparing.share()
    with suppress(ModelUnavailable, DatabaseError):
        spaces.load(spaces.default_row().id, "query").check()
    connection.close()
    with suppress(ModelUnavailable):
        if (reranker := configured.reranker()) and not reranker.is_remote:
            reranker.log_odds("warm", ["up"], timeout=settings.RERANK_TIMEOUT)
    # What is loaded by now stays for good; sparing the collector it keeps pauses short.
    gc.freeze()
    # A search makes thousands of objects, and by default would be interrupted for every 700.
    gc.set_threshold(10_000)


async def _show_that_the_loop_turns() -> NoReturn:
    while True:
        with budgets.within(watchdog.STUCK_SECONDS / 2):
            await asyncio.sleep(watchdog.STUCK_SECONDS / 10)


async def _lifespan(receive: Receive, send: Send) -> None:
    await receive()
    turning = asyncio.create_task(_show_that_the_loop_turns())
    await asyncio.to_thread(_warm_up)
    residents.start()
    async with mcp.running():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await asyncio.to_thread(flush_all)
    turning.cancel()
    connection.close_pool()  # type: ignore[attr-defined]
    await send({"type": "lifespan.shutdown.complete"})


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        await _lifespan(receive, send)
    elif scope["path"] in monitoring.PATHS:
        await monitoring.answer(scope, send)
    else:
        await (mcp if mcp.serves(scope) else django)(scope, garbage.counted(receive), send)
        garbage.collect_if_due()
