"""A source's passages as they are stored, and how they stand to a new version of its file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self
from uuid import UUID

from django.db.models import Prefetch, Q, QuerySet

from core.actor import TENANT_AUTHOR, Actor
from governance import access
from governance.models import Visibility
from knowledge.sources.manifests import passage_key
from knowledge.sources.masked_facts import CONTENT, digests_in
from memory.masked.values import masked_in
from memory.models import LIVE_STATUSES, Edition, Manifest, Memory, MemoryState, Status, Version
from memory.selectors import readable_memories
from memory.writing.duplicates import INGESTED

PASSAGES = Q(parent=None, system_metadata__origin__source=INGESTED, source_uri__isnull=False)


class Place(NamedTuple):
    """What a source is known by: its address and its readers."""

    source_uri: str
    visibility: str
    fleet_id: str | None
    agent_id: str | None
    user_key: UUID | None

    @classmethod
    def of(cls, uri: str, readers: access.Governed) -> Self:
        fleet_id = readers.fleet_id if readers.visibility == Visibility.TEAM else None
        agent_id = readers.agent_id if readers.visibility == Visibility.AGENT else None
        return cls(uri, readers.visibility, fleet_id, agent_id, readers.user_key)

    def readers(self) -> Q:
        by: dict[str, Any] = {Visibility.TEAM: "fleet_id", Visibility.AGENT: "agent_id"}
        names = ["visibility", "user_key", *filter(None, [by.get(self.visibility)])]
        return Q(**{name: getattr(self, name) for name in names})

    def condition(self) -> Q:
        """For passages and editions alike."""
        return Q(self.readers(), source_uri=self.source_uri)

    def editions(self) -> QuerySet[Edition]:
        """Those that stand, oldest first."""
        return Edition.objects.filter(self.condition(), ended_at=None).order_by("id")


def place_for(actor: Actor, uri: str, fleet_id: str | None, visibility: str | None) -> Place:
    author = access.require_author(actor, fleet_id)
    readers = (visibility or Visibility.TEAM, fleet_id or author.fleet_id, author.agent_id)
    return Place.of(uri, Place(uri, *readers, actor.user_key))


class Offered(NamedTuple):
    """As much of a committed fact as tells whether it is stored already."""

    key: str
    values: str
    basis: str
    """The key of the file's statement. It is another if an LLM or a person has reworded that."""
    is_by_llm: bool


@dataclass
class Comparison:
    """Its `stored` passages are in service, or were taken out of it by someone on purpose."""

    actor: Actor
    manifest: Manifest
    stored: list[Memory]
    _by_key: defaultdict[str, list[Memory]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, actor: Actor, place: Place, manifest: Manifest) -> Self:
        current = place.editions().last()
        listed = Q(id__in=current.passages if current else [])
        firsts = Prefetch("versions", Version.objects.filter(version=1), to_attr="first")

        def loaded(rows: QuerySet[Memory]) -> list[Memory]:
            return list(rows.prefetch_related(firsts).defer("terms").order_by("id"))

        # What was narrowed, archived or replaced by hand must not come back with its file.
        wanted = Q(PASSAGES, place.condition(), ~Q(status=Status.OUTDATED)) | listed
        stored = loaded(readable_memories(actor).filter(wanted))
        # Nor must what was deleted, unless all of it was, which is to start afresh.
        deleted = Memory.objects.filter(listed, status=Status.DELETED, withdrawn_by=None)
        return cls(actor, manifest, stored + loaded(deleted) if stored else [])

    def __post_init__(self) -> None:
        for memory in filter(self.is_in_the_file, self.stored):
            for key in {passage_key(_as_ingested(memory).content), _basis(memory)}:
                self._by_key[key].append(memory)

    def is_in_the_file(self, memory: Memory) -> bool:
        if (basis := _basis(memory)) not in self.manifest.passages:
            return False
        known, values = self.manifest.passages[basis], self._values(memory)
        return None in (known, values) or values in known

    def absent(self) -> list[Memory]:
        return [m for m in self.stored if m.status in LIVE_STATUSES and not self.is_in_the_file(m)]

    def holding(self, fact: Offered) -> Memory | None:
        # An LLM never words a statement the same way twice.
        same = self._by_key[fact.basis if fact.is_by_llm else fact.key]
        return next((each for each in same if self._values(each) in (None, fact.values)), None)

    def reworded_by(self, fact: Offered) -> list[Memory]:
        """For a fact that is not stored: the passages of the statement that it was edited from."""
        same = [] if fact.is_by_llm or fact.basis == fact.key else self._by_key[fact.basis]
        return [each for each in same if self._values(each) in (None, fact.values)]

    def _values(self, memory: Memory) -> str | None:
        """None if they are not known, or are another's: to compare those would test a guess."""
        first = _as_ingested(memory)
        is_own = self.actor.agent_id in (memory.agent_id, TENANT_AUTHOR)
        if not is_own or not first.masked_values or "passage" in first.metadata:
            return None
        return digests_in(each for each in masked_in(first) if each.path == CONTENT) or None


def _as_ingested(memory: Memory) -> MemoryState:
    """An edit by hand leaves it the passage that it was."""
    first: Sequence[MemoryState] = vars(memory)["first"]
    return first[0] if first else memory


def _basis(memory: Memory) -> str:
    first = _as_ingested(memory)
    return str(first.metadata.get("passage") or passage_key(first.content))
