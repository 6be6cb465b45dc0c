import asyncio
import threading

import httpx2
import pytest
from mcp import types

from fleetlore.lanes import BulkLanes
from fleetlore.mcp.calling import call_tool
from fleetlore.mcp.mounting import McpMount
from fleetlore.threads import Threads

BULK = "/api/v1/memories/bulk"


def request(key, path=BULK, method="POST"):
    return {"REQUEST_METHOD": method, "PATH_INFO": path, "HTTP_X_API_KEY": key}


async def until_all_wait():
    for _ in range(200):
        await asyncio.sleep(0)


def let_in(*requests, lanes):
    """The keys of the requests that get through while none ends, and again once the first has."""

    async def send_all():
        gate, entered = BulkLanes(lanes), []

        async def send(environ):
            async with gate.turn(environ):
                entered.append(environ["HTTP_X_API_KEY"])
                await asyncio.Future()

        first, *_ = [asyncio.create_task(send(environ)) for environ in requests]
        await until_all_wait()
        before = "".join(entered)
        first.cancel()
        await until_all_wait()
        return before, "".join(entered)

    return asyncio.run(send_all())


def test_one_caller_gets_two_lanes_however_many_are_free():
    assert let_in(*map(request, "aaaab"), lanes=4) == ("aab", "aaba")


def test_a_callers_backlog_does_not_queue_ahead_of_another():
    assert let_in(*map(request, "aaaab"), lanes=2) == ("aa", "aab")


@pytest.mark.parametrize(
    ("path", "method"), [("/api/v1/search", "POST"), ("/nowhere", "POST"), (BULK, "GET")]
)
def test_other_requests_pass_full_lanes(path, method):
    before, _ = let_in(request("a"), request("b"), request("c", path, method), lanes=1)

    assert before == "ac"


class NotedCalls:
    def __init__(self):
        self.arguments = []

    async def run(self, step, *arguments):
        if step is call_tool:
            self.arguments += arguments[2]
        return types.CallToolResult(content=[]) if step is call_tool else None


def test_a_thread_is_free_again_once_its_work_has_ended_however_that_was():
    threads, go_on = Threads(1), threading.Event()

    async def take_turns():
        abandoned = asyncio.create_task(threads.run(go_on.wait))
        await until_all_wait()
        abandoned.cancel()
        waiting = asyncio.create_task(threads.run(go_on.is_set))
        await until_all_wait()
        go_on.set()
        assert await waiting
        with pytest.raises(ValueError, match="one"):
            await threads.run(int, "one")
        assert await threads.run(int, "1") == 1

    asyncio.run(take_turns())


def test_a_bulk_write_over_mcp_waits_for_a_lane_too():
    threads, lanes = NotedCalls(), BulkLanes(1)
    mcp = McpMount(threads, lanes)

    async def write(client, **arguments):
        params = {"name": "caura_write", "arguments": arguments}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        (await client.post("http://localhost:8000/mcp", json=call)).raise_for_status()

    async def write_both():
        transport = httpx2.ASGITransport(mcp)
        async with mcp.running(), httpx2.AsyncClient(transport=transport) as client:
            async with lanes.turn(request("another")):
                bulk = asyncio.create_task(write(client, items=[{"content": "One of many."}]))
                await until_all_wait()
                await write(client, content="Only one.")
                assert threads.arguments == ["content"]
            await bulk

    asyncio.run(write_both())

    assert threads.arguments == ["content", "items"]
