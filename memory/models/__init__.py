from memory.models.index import Embedding, Posting, TermCount
from memory.models.memory import (
    LIVE_STATUSES,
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
    "LIVE_STATUSES",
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
