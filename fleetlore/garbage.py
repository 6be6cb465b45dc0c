"""Python's collector counts objects, not bytes, and a request's data lies in reference cycles.

So a few dozen large bodies, of few objects each, would stay in memory long after their replies.
"""

import gc

from fleetlore.bridge import Message, Receive

_COLLECT_EVERY_BYTES = 2 * 2**20


class Garbage:
    """Only the event loop uses it."""

    def __init__(self) -> None:
        self._received = 0

    def counted(self, receive: Receive) -> Receive:
        async def counting() -> Message:
            message = await receive()
            self._received += len(message.get("body", b""))
            return message

        return counting

    def collect_if_due(self) -> None:
        if self._received >= _COLLECT_EVERY_BYTES:
            self._received = 0
            gc.collect()
