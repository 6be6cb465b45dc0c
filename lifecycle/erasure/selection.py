"""All that a selector reaches, in any state and whoever may read it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from uuid import UUID

from django.db.models import Model, Q

from core.declarations import declaration, declared_models
from core.errors import TooLarge
from knowledge.entities.history import once_mentioning
from lifecycle.erasure import logs
from lifecycle.erasure.finder import TIMES, Finder
from lifecycle.erasure.stores import stores
from memory.masked import finding
from memory.masked.values import TRACED
from memory.mentions.selectors import memories_mentioning
from memory.models import (
    Bead,
    Evidence,
    Link,
    Memory,
    Outcome,
    Relation,
    Ruling,
    Source,
    Version,
)
from memory.selectors import whole_ids

MOST_MEMORIES = 50_000

# What a note has learned from others is no reason to erase the note.
_LEARNED = ("learned_tags", "context")
_WHOSE = {"run_id": "run_id", "agent_id": "agent_id"}


class Why(StrEnum):
    MATCHES = "matches"
    COPY = "merged_copy"
    SAME_TURN = "same_turn"
    DERIVED = "derived"


@dataclass
class Selection:
    left_out: set[UUID]
    memories: dict[UUID, Why] = field(default_factory=dict)
    """Whole ones. Their chunks and versions go with them."""
    sources: set[UUID] = field(default_factory=set)
    rows: dict[str, set[UUID]] = field(default_factory=dict)
    """By store."""
    queries: set[int] = field(default_factory=set)
    replies: set[str] = field(default_factory=set)
    """These two hold what is named. Those that only found or gave a memory go with it."""

    def add(self, memories: dict[UUID, Why]) -> set[UUID]:
        """Returns those that are new to it."""
        fresh = memories.keys() - self.memories.keys() - self.left_out
        self.memories |= {id: memories[id] for id in fresh}
        return fresh


def select(finder: Finder, *, most: int | None = MOST_MEMORIES) -> Selection:
    selection = Selection(finder.left_out)
    named = selection.add(dict.fromkeys(_named_memories(finder), Why.MATCHES))
    if "memory_ids" in finder.named:
        merged = Ruling.objects.filter(outcome=Outcome.MERGED, ended_at=None, other__among=named)
        selection.add(dict.fromkeys(merged.values_list("memory", flat=True), Why.COPY))
    lookups = _WHOSE | {"source_id": "id"}
    turns = finder.rows(Source.objects.all(), lookups, _texts_of(Source))
    # A turn stays with a bead that is left out, unless another of its beads takes it along.
    spared = Bead.objects.filter(memory__among=finder.left_out).values_list("source", flat=True)
    selection.sources = turns - finder.left_out - set(spared)
    follow(selection, most=most)
    for name, store in stores().items():
        selection.rows[name] = store.select(finder, selection.memories) - finder.left_out
    selection.queries, selection.replies = logs.named_queries(finder), logs.named_replies(finder)
    return selection


def _named_memories(finder: Finder) -> set[UUID]:
    named, wholes = finder.named, Memory.objects.filter(parent=None)
    rows = finder.in_time(finder.narrowed(wholes, TIMES | _WHOSE))
    if "memory_ids" in named:
        rows = rows.filter(id__among=whole_ids(named["memory_ids"]).values())
    if "source_id" in named:
        rows = rows.filter(bead__source=named["source_id"])
    if entity_id := named.get("entity_id"):
        now = memories_mentioning([entity_id]).values_list("id", flat=True)
        rows = rows.filter(id__among={*now, *once_mentioning(entity_id)})
    versions = Version.objects.all()
    if "source_uri" in named:
        cites, cited = (
            finder.narrowed(t, {"source_uri": "source_uri"}) for t in (wholes, versions)
        )
        rows = rows.filter(Q(id__in=cites.values("id")) | Q(id__in=cited.values("memory")))
    if finder.phrase is None:
        return set(rows.values_list("id", flat=True))

    def among(column: str, written_at: str = "updated_at") -> Q:
        within = Q(**{f"{column}__in": rows.values("id")}) if named else Q()
        return within & (
            Q(**{f"{written_at}__lte": finder.written_by}) if finder.written_by else Q()
        )

    # Other chunks are only pieces of their memory.
    facts = Memory.objects.filter(quote__isnull=False)
    found = finder.holding(wholes, _texts_of(Memory), among=among("id"))
    found |= finder.holding(facts, ["content", "quote"], among=among("parent"), whose="parent")
    for model in declared_models():
        if whose := (it := declaration(model)).part_of:
            parts, within = model._default_manager.all(), among(whose, it.written_at)
            found |= finder.holding(parts, _texts_of(model), among=within, whose=whose)
    return found


def beyond_matching(finder: Finder, phrase: str, selection: Selection) -> int:
    """How many memories stay, though a placeholder in them may stand for the phrase."""
    wholes = finder.narrowed(Memory.objects.filter(parent=None), TIMES | _WHOSE)
    unsure = wholes.filter(finding.beyond_matching(phrase, TRACED))
    return unsure.exclude(id__among=selection.memories).count()


def _texts_of(model: type[Model]) -> list[str]:
    texts = [name for name in declaration(model).erasable if name not in _LEARNED]
    of_a_state = ["system_metadata__origin__source", "title_is_stated"]
    return texts + of_a_state if model in (Memory, Version) else texts


def follow(selection: Selection, *, most: int | None = None) -> None:
    """Adds every revision of each turn with its beads, and all that was derived, at any depth."""
    fresh, is_first = set(selection.memories), True
    while fresh or is_first:
        if most is not None and len(selection.memories) > most:
            message = f"One erasure takes up to {most:,} memories. Narrow it, as by a time range."
            raise TooLarge(message)
        drawn_from = Bead.objects.filter(memory__among=fresh).values("source")
        named = Source.objects.filter(id__in=selection.sources if is_first else ())
        keys = [
            *named.values_list("key"),
            *Source.objects.filter(id__in=drawn_from).values_list("key"),
        ]
        turns = set(
            Source.objects.filter(key__in=[key for (key,) in keys]).values_list("id", flat=True)
        )
        selection.sources |= turns
        beads = Bead.objects.filter(source__in=turns).values_list("memory", flat=True)
        found = dict.fromkeys(beads, Why.SAME_TURN)
        found |= dict.fromkeys(_derived_from(fresh, selection.memories), Why.DERIVED)
        fresh, is_first = selection.add(found), False


def _derived_from(sources: Collection[UUID], going: Collection[UUID]) -> set[UUID]:
    """A claim that has other evidence stays, and then rests on that."""
    links = Link.objects.filter(relation=Relation.DERIVED_FROM, target__among=sources)
    cited = Evidence.objects.filter(source__among=sources).values_list("claim", flat=True)
    derived = {*links.values_list("source", flat=True), *cited}
    others = Evidence.objects.filter(claim__in=derived, withdrawn_by=None)
    return derived - {
        id for id, source in others.values_list("claim", "source") if source not in going
    }
