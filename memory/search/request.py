from typing import Annotated

from pydantic import AliasChoices, Field, StrictBool

from core.schema import Moment, Name, Text
from memory.filters import CommonFilter
from memory.models import MemoryType, Status

MAX_TOP_K = 200


class SearchRequest(CommonFilter):
    query: Annotated[str, Text(5000)]
    top_k: Annotated[int, Field(strict=True, ge=1, le=MAX_TOP_K)] = Field(
        5, validation_alias=AliasChoices("top_k", "limit")
    )
    fleet_ids: Annotated[list[Name], Field(max_length=100)] | None = None
    """Only these fleets. Organisation-wide memories and those of no fleet still count."""
    memory_type_filter: MemoryType | None = None
    status_filter: Status | None = None
    """Without it, outdated and archived memories are left out."""
    valid_at: Moment | None = None
    """Leave out what became true after this time."""
    min_similarity: Annotated[float, Field(strict=True, ge=-1, le=1)] | None = None
    """Leave out hits whose cosine with the query is lower. There is no floor by default."""
    diagnostic: StrictBool = False
    """Explain the ranking. Such a search does not count as a use."""
