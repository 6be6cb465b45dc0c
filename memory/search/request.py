from typing import Annotated, Any

from django.db.models import Q
from pydantic import AliasChoices, Field, StrictBool, model_validator

from core.schema import Fraction, Label, LocalMoment, Name, Text
from memory.filters import CommonFilter
from memory.models import MemoryType, Status
from memory.search.profile import SemanticMode, Similarity, TopK

Query = Annotated[str, Text(5000)]


class SearchRequest(CommonFilter):
    query: Query
    top_k: TopK | None = Field(None, validation_alias=AliasChoices("top_k", "limit"))
    """5, unless the reader's profile says otherwise."""
    fleet_ids: Annotated[list[Name], Field(max_length=100)] | None = None
    """Only these fleets. Organisation-wide memories and those of no fleet still count."""
    memory_type_filter: MemoryType | None = None
    status_filter: Status | None = None
    """Without it, archived memories are left out and outdated ones yield to their successors."""
    workspace: Label | None = None
    """Prefer this workspace's memories. It leaves nothing out."""
    valid_at: LocalMoment | None = None
    """What was true at this time."""
    known_at: LocalMoment | None = None
    """What had been recorded by this time, as it then stood."""
    reference_datetime: LocalMoment | None = None
    """When the query is asked, with the asker's offset. "Yesterday" counts from it."""
    min_relevance: Fraction | None = None
    """Leave out hits that are less relevant: 0.15 by default. With 0, the page is always full."""
    min_similarity: Similarity | None = None
    """Leave out hits whose cosine with the query is lower. There is no floor by default."""
    semantic_mode: SemanticMode | None = None
    """With the embedder down, `required` fails and `degraded_allowed` matches keywords only."""
    rerank: StrictBool = True
    """With false, the server's reranker, if it has one, is not asked."""
    diagnostic: StrictBool = False
    """Explain the ranking. Such a search does not count as a use."""

    @model_validator(mode="before")
    @classmethod
    def _one_name_for_top_k(cls, data: Any) -> Any:
        if isinstance(data, dict) and {"top_k", "limit"} <= data.keys():
            raise ValueError("limit is another name for top_k: give one of them")
        return data

    def among(self) -> Q:
        """A further condition, for the server's own kinds of search."""
        return Q()

    def explains(self) -> bool:
        """Whether each hit says what each signal gave it."""
        return self.diagnostic

    def expands(self) -> bool:
        """Whether the neighbours of the best hits are wanted, or only what itself matches."""
        return self.is_metered()

    def folds_copies(self) -> bool:
        return self.is_metered()

    def is_metered(self) -> bool:
        """The searches that the server makes for its own ends are not."""
        return True
