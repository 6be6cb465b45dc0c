"""Stores a preview's facts as one run, through the write pipeline, and takes such a run back."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple
from uuid import UUID

from django.db import transaction

from audit.changes.journal import as_one, new_change
from audit.models import Change, Kind
from core.actor import Actor
from core.digests import private_digest
from core.errors import FleetloreError, NotFound, TooLarge
from governance import access
from governance.models import Visibility
from governance.screening import Screen
from knowledge.sources import editions, manifests
from knowledge.sources.masked_facts import digests_in, from_ticket
from knowledge.sources.passages import Comparison, Offered, Place, place_for
from knowledge.sources.proposals import Preview, Proposal
from memory.changes.undo import undo_change
from memory.erased.tombstones import Erased, erased_keys
from memory.filters import MemoryFilter
from memory.masked.known import Known
from memory.masked.values import Masked
from memory.models import LIVE_STATUSES, Edition, Memory
from memory.selectors import readable_memories
from memory.writing.creating import write_memories
from memory.writing.deleting import delete_by_ids
from memory.writing.duplicates import INGESTED, Duplicate, content_digest, fact_key, masked_among
from memory.writing.revising import revision
from memory.writing.schemas import Draft, DrawnDraft, Effort
from tenants.limits import Meter, require_quota

MAX_CONTENT = 1_500_000
_BATCH = 100


@dataclass
class Committed:
    run_id: str
    created: list[UUID] = field(default_factory=list)
    duplicates: int = 0
    errors: dict[int, FleetloreError] = field(default_factory=dict)
    outdated: list[UUID] = field(default_factory=list)
    left: list[UUID] = field(default_factory=list)
    """They are no longer in their file, but the actor may not edit them."""
    is_stale: bool = False
    """Whether a preview has been forgotten, so that its facts were only added."""


class _Fact(NamedTuple):
    given: Proposal
    uri: str | None
    doc_hash: str | None
    masked: list[Masked]

    @property
    def compared(self) -> str:
        return digests_in(self.masked) + self.given.content

    @property
    def offered(self) -> Offered:
        key = manifests.passage_key(self.given.content)
        basis = self.given.passage or key
        return Offered(key, digests_in(self.masked), basis, self.given.quote is not None)


def commit(
    *,
    actor: Actor,
    facts: list[Proposal],
    fleet_id: str | None,
    visibility: Visibility | None,
    run_id: str | None,
    url: str | None,
    doc_hash: str | None,
) -> Committed:
    """Safe to repeat. A previewed file's facts are the next version of its source."""
    author = access.require_author(actor, fleet_id)
    if sum(len(fact.content) for fact in facts) > MAX_CONTENT:
        raise TooLarge(f"facts hold more than {MAX_CONTENT:,} characters in all.")
    each = [
        _Fact(f, f.source_uri or url, f.doc_hash or doc_hash, from_ticket(f.masked)) for f in facts
    ]
    # The same for a retry, so that one undo reaches all that the two stored between them.
    said = [[fact.uri, content_digest(fact.compared)] for fact in each] or [[url, doc_hash]]
    own_run = private_digest("ingest run", author.agent_id, actor.user_key, said)
    result = Committed(run_id or str(UUID(own_run[:32])))

    result.is_stale = bool(doc_hash) and not (facts or url)
    renewals, held = {}, set[int]()
    for uri, hashes in _files(each, url, doc_hash).items():
        cited = Screen("read").address(uri)
        if len(hashes) > 1 or not (manifest := manifests.recall(actor, cited, min(hashes))):
            result.is_stale = True
            continue
        place = place_for(actor, cited, fleet_id, visibility)
        renewals[uri] = renewal = editions.Renewal(place, min(hashes), manifest)
        held |= _in_the_source(actor, renewal, {n: f for n, f in enumerate(each) if f.uri == uri})

    keys = {number: _keys(actor, fact) for number, fact in enumerate(each) if number not in held}
    loose = {number: some for number, some in keys.items() if each[number].uri not in renewals}
    held |= _held_by_the_author(actor, loose, place_for(actor, "", fleet_id, visibility), run_id)
    # A file that has been edited since would bring them back in another run.
    erased = erased_keys(chain(*keys.values()) if run_id is None else ())
    result.duplicates = len(held)
    result.errors = {n: Erased() for n in sorted(keys.keys() - held) if keys[n].keys() & erased}
    drafts = {
        number: _draft(each[number], result.run_id, visibility)
        for number in sorted(keys.keys() - held - result.errors.keys())
    }
    if drafts:
        require_quota(Meter.WRITES, len(drafts))

    with as_one(new_change(actor, Kind.INGEST)):
        for number, outcome in _written(actor, drafts, fleet_id):
            own = renewals.get(each[number].uri or "")
            if isinstance(outcome, Memory):
                result.created.append(outcome.id)
                if own:
                    own.created.add(outcome.id)
            elif isinstance(outcome, Duplicate):
                result.duplicates += 1
            else:
                result.errors[number] = outcome
                if own and not isinstance(outcome, Erased):
                    own.lacking.add(each[number].offered.basis)
        for renewal in renewals.values():
            with revision(actor) as pending:
                outdated, left = editions.renew(pending, renewal, result.run_id)
            result.outdated += outdated
            result.left += left
    return result


def foresee(
    actor: Actor, read: Preview, uri: str, fleet_id: str | None, visibility: Visibility | None
) -> tuple[set[int], list[Memory]]:
    """The numbers of the facts that the source has already, and the passages that would go."""
    place = place_for(actor, Screen("read").address(uri), fleet_id, visibility)
    if (manifest := manifests.recall(actor, place.source_uri, read.doc_hash)) is None:
        return set(), []
    found = Comparison.of(actor, place, manifest)
    facts = (_Fact(fact, uri, read.doc_hash, from_ticket(fact.masked)) for fact in read.facts)
    return {n for n, fact in enumerate(facts) if found.holding(fact.offered)}, found.absent()


def _files(facts: list[_Fact], url: str | None, doc_hash: str | None) -> dict[str, set[str]]:
    """A file may have no fact left, and is then named by the commit alone."""
    files = defaultdict(set)
    for uri, digest in [(fact.uri, fact.doc_hash) for fact in facts] or [(url, doc_hash)]:
        if uri and digest:
            files[uri].add(digest)
    return files


def _in_the_source(actor: Actor, renewal: editions.Renewal, facts: dict[int, _Fact]) -> set[int]:
    found = Comparison.of(actor, renewal.place, renewal.manifest)
    offered = {number: fact.offered for number, fact in facts.items()}
    held = {number: memory for number, each in offered.items() if (memory := found.holding(each))}
    if len(held) < len(facts) or found.absent():
        editions.require_may_replace(actor, renewal.place, found.stored)
    renewal.pages = {m.id: page for n, m in held.items() if (page := facts[n].given.page)}
    edited = (each for number, each in offered.items() if number not in held)
    renewal.reworded = {m.id for each in edited for m in found.reworded_by(each)}
    renewal.reworded -= {memory.id for memory in held.values()}
    renewal.lacking = renewal.manifest.passages.keys() - {each.basis for each in offered.values()}
    return set(held)


def _keys(actor: Actor, fact: _Fact) -> dict[str, str]:
    """Its `fact_key`, with the content's digest. One stored with no digests may be this one too."""
    named = (_named(actor, text, fact.uri) for text in {fact.compared, fact.given.content})
    return {fact_key(each): each.content_digest for each in named}


def _held_by_the_author(
    actor: Actor, keys: dict[int, dict[str, str]], place: Place, run_id: str | None
) -> set[int]:
    if not keys:
        return set()
    own = readable_memories(actor).filter(
        MemoryFilter(run_id=run_id).condition(actor),
        place.readers(),
        agent_id=actor.agent_id,
        status__in=LIVE_STATUSES,
        system_metadata__origin__source=INGESTED,
        content_digest__in=[digest for some in keys.values() for digest in some.values()],
    )
    held = set(map(fact_key, own.only("agent_id", "user_key", "source_uri", "content_digest")))
    return {number for number, some in keys.items() if some.keys() & held}


def _written(
    actor: Actor, drafts: dict[int, Draft], fleet_id: str | None
) -> Iterator[tuple[int, Memory | FleetloreError]]:
    numbered = list(drafts.items())
    for start in range(0, len(numbered), _BATCH):
        batch = dict(numbered[start : start + _BATCH])
        outcomes = write_memories(actor=actor, drafts=batch, fleet_id=fleet_id, is_bulk=True)
        yield from sorted(outcomes.items())


def _named(actor: Actor, content: str, source_uri: str | None) -> Memory:
    """As much of a fact's memory as its `fact_key` is made of."""
    given = {"source_uri": source_uri}
    stored = Screen("read").fields(given)
    digest = content_digest(content, masked_among(given, stored))
    return Memory(
        **stored, agent_id=str(actor.agent_id), user_key=actor.user_key, content_digest=digest
    )


def _draft(fact: _Fact, run_id: str, visibility: Visibility | None) -> Draft:
    fields, offered = fact.given.stored_fields(), fact.offered
    cited = fields["metadata"] | ({"doc_hash": fact.doc_hash} if fact.doc_hash else {})
    cited |= {"passage": offered.basis} if offered.basis != offered.key else {}
    return DrawnDraft(
        occasion=offered.values,
        known=Known(fact.masked),
        content=fields["content"],
        memory_type=fact.given.suggested_type,
        weight=fact.given.salience,
        source_uri=fact.uri,
        metadata={"source": INGESTED, **cited},
        origin=Effort(source=INGESTED),
        run_id=run_id,
        visibility=visibility,
    )


@transaction.atomic
def undo(*, actor: Actor, run_id: str) -> int:
    """Takes back what that run ingested, and says how many memories have gone with that."""
    in_run = readable_memories(actor).filter(MemoryFilter(run_id=run_id).condition(actor))
    ingested = in_run.filter(parent=None, system_metadata__origin__source=INGESTED)
    standing = Edition.objects.filter(access.permitted(actor, access.Action.READ), ended_at=None)
    own = standing.filter(run_id__in=Screen("read").spellings(run_id)).order_by("-id")
    ids, versions = set(ingested.values_list("id", flat=True)), list(own.defer("passages"))
    if not ids and not versions:
        raise NotFound("No memory of that run is left.")

    with as_one(new_change(actor, Kind.UNDO if versions else Kind.DELETE)):
        for edition in versions:
            access.require(actor, access.Action.EDIT, edition)
        changes = Change.objects.filter(id__in=[e.change_id for e in versions], undone_at=None)
        for change in changes.order_by("-id"):
            undo_change(actor=actor, change_id=change.id)
        later = standing.filter(passages__overlap=list(ids)).values_list("passages", flat=True)
        loose = ids.difference(*later) if versions else ids
        if not delete_by_ids(actor=actor, ids=loose) and not versions:
            raise access.refusal(actor, access.Action.DELETE)
    return len(ids) - ingested.count()
