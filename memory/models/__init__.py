from memory.models.index import Embedding, Posting, TermCount
from memory.models.links import LINEAGE, Link, Origin, Relation
from memory.models.memory import (
    EVENT_TIME,
    LIVE_STATUSES,
    SERVER_METADATA,
    TEXT_FIELDS,
    Memory,
    MemoryState,
    MemoryType,
    Status,
    Usage,
    Version,
)
from memory.models.oversight import Recall, Rollback
from memory.models.replies import StoredReply
from memory.models.turns import Bead, Source, Watermark

__all__ = [
    "EVENT_TIME",
    "LINEAGE",
    "LIVE_STATUSES",
    "SERVER_METADATA",
    "TEXT_FIELDS",
    "Bead",
    "Embedding",
    "Link",
    "Memory",
    "MemoryState",
    "MemoryType",
    "Origin",
    "Posting",
    "Recall",
    "Relation",
    "Rollback",
    "Source",
    "Status",
    "StoredReply",
    "TermCount",
    "Usage",
    "Version",
    "Watermark",
]
