from memory.models.claims import Certainty, Claim, Evidence, Voice
from memory.models.editions import Edition, Manifest
from memory.models.entities import Description, EntityRelation, Mention, Placement
from memory.models.erasure import Erasure, ErasureStatus, Remnant, Tombstone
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
from memory.models.upkeep import Judge, Outcome, Ruling, RunKind, Settled, UpkeepRun

__all__ = [
    "EVENT_TIME",
    "LINEAGE",
    "LIVE_STATUSES",
    "SERVER_METADATA",
    "TEXT_FIELDS",
    "Bead",
    "Certainty",
    "Claim",
    "Description",
    "Edition",
    "Embedding",
    "EntityRelation",
    "Erasure",
    "ErasureStatus",
    "Evidence",
    "Judge",
    "Link",
    "Manifest",
    "Memory",
    "MemoryState",
    "MemoryType",
    "Mention",
    "Origin",
    "Outcome",
    "Placement",
    "Posting",
    "Recall",
    "Relation",
    "Remnant",
    "Rollback",
    "Ruling",
    "RunKind",
    "Settled",
    "Source",
    "Status",
    "StoredReply",
    "TermCount",
    "Tombstone",
    "UpkeepRun",
    "Usage",
    "Version",
    "Voice",
    "Watermark",
]
