import secrets
import time
from datetime import datetime
from uuid import UUID


def new_id(at: datetime | None = None) -> UUID:
    """A version 7 UUID (RFC 9562). Ids sort by creation, which keeps index inserts local."""
    moment = time.time_ns() if at is None else round(at.timestamp() * 1e6) * 1000
    milliseconds, nanoseconds = divmod(moment, 1_000_000)
    fraction = nanoseconds * 4096 // 1_000_000
    return UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | secrets.randbits(62))
