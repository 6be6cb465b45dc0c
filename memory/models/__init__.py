from memory.models.index import Embedding, Posting, TermCount
from memory.models.memory import (
    EVENT_TIME,
    LIVE_STATUSES,
    SERVER_METADATA,
    TEXT_FIELDS,
    Link,
    Memory,
    MemoryState,
    MemoryType,
    Relation,
    Status,
    Usage,
    Version,
)
from memory.models.oversight import Recall, Rollback
from memory.models.replies import StoredReply

__all__ = [
    "EVENT_TIME",
    "LIVE_STATUSES",
    "SERVER_METADATA",
    "TEXT_FIELDS",
    "Embedding",
    "Link",
    "Memory",
    "MemoryState",
    "MemoryType",
    "Posting",
    "Recall",
    "Relation",
    "Rollback",
    "Status",
    "StoredReply",
    "TermCount",
    "Usage",
    "Version",
]
