from memory.models.index import Embedding, Posting, TermCount
from memory.models.memory import (
    EVENT_TIME,
    LIVE_STATUSES,
    SERVER_METADATA,
    Link,
    Memory,
    MemoryType,
    Relation,
    Status,
    Usage,
    Version,
)
from memory.models.replies import StoredReply

__all__ = [
    "EVENT_TIME",
    "LIVE_STATUSES",
    "SERVER_METADATA",
    "Embedding",
    "Link",
    "Memory",
    "MemoryType",
    "Posting",
    "Relation",
    "Status",
    "StoredReply",
    "TermCount",
    "Usage",
    "Version",
]
