"""Search knobs. An agent's own beat its tenant's, which beat the defaults."""

from typing import Annotated, Any, Literal

from pydantic import Field

from core.actor import Actor
from core.schema import Fraction, Input
from tenants.settings import Section

MAX_TOP_K = 200
MIN_RELEVANCE = 0.15


def _between(low: float, high: float) -> Any:
    return Field(strict=True, ge=low, le=high)


TopK = Annotated[int, _between(1, MAX_TOP_K)]
Similarity = Annotated[float, _between(-1, 1)]
SemanticMode = Literal["required", "degraded_allowed"]


class Profile(Input):
    top_k: TopK = 5
    """How many hits, if the request names no number."""
    min_similarity: Similarity | None = None
    """Hits with a lower cosine are left out, even if their keywords match."""
    min_relevance: Fraction = MIN_RELEVANCE
    """Less relevant hits are left out. With 0, a page is always full."""
    fts_weight: Fraction = 0.3
    """What a match goes by: from meaning only (0) to keywords only (1)."""
    similarity_blend: Fraction = 1.0
    """What the order goes by: from the memory's weight only (0) to the match only (1)."""
    freshness_floor: Fraction = 0.7
    """The factor by which age can at most lower a memory's odds."""
    freshness_decay_days: Annotated[int, _between(7, 730)] = 90
    """How long an unused fact takes to fade that far. Other types are faster or slower."""
    freshness_reference: Annotated[int, _between(0, 1)] = 0
    """Age counts from the write (0) or from the event (1)."""
    recall_boost_cap: Annotated[float, _between(1, 3)] = 1.0
    """The factor by which recent use can at most raise a memory's odds."""
    recall_decay_window_days: Annotated[int, _between(7, 365)] = 14
    """For how long a use counts as recent."""
    graph_max_hops: Annotated[int, _between(0, 3)] = 2
    """How many links, entities or replacements in a row are followed from a match."""
    activation_weight: Annotated[float, _between(0, 20)] = 0.02
    """The most that a memory's weight and uses add to its score."""
    workspace_weight: Annotated[float, _between(0, 20)] = 0.5
    """What being in the request's `workspace` adds to a score."""


class SearchSettings(Input):
    default_profile: Profile = Profile()
    semantic_mode: SemanticMode = "degraded_allowed"
    """With the embedder down, `required` fails and `degraded_allowed` matches keywords only."""


search_settings = Section("search", SearchSettings)


def profile_of(actor: Actor) -> Profile:
    profile = search_settings.current().default_profile
    return profile.model_copy(update=actor.agent.search_profile) if actor.agent else profile
