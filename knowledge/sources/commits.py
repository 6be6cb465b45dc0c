"""Stores a preview's facts as one run, through the write pipeline, and takes such a run back."""

from dataclasses import dataclass, field
from itertools import chain
from uuid import UUID

from audit.changes.journal import as_one, new_change
from audit.models import Kind
from core.actor import Actor
from core.digests import private_digest
from core.errors import FleetloreError, NotFound, TooLarge
from governance import access
from governance.models import Visibility
from governance.screening import Screen
from knowledge.sources.masked_facts import digests_in, from_ticket
from knowledge.sources.proposals import Proposal
from memory.erased.tombstones import Erased, erased_keys
from memory.filters import MemoryFilter
from memory.masked.known import Known
from memory.masked.values import Masked
from memory.models import LIVE_STATUSES, Memory
from memory.selectors import readable_memories
from memory.writing.creating import write_memories
from memory.writing.deleting import delete_by_ids
from memory.writing.duplicates import INGESTED, Duplicate, content_digest, fact_key, masked_among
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
    """Safe to repeat: what its author holds from that source, for those readers, is passed over."""
    author = access.require_author(actor, fleet_id)
    if sum(len(fact.content) for fact in facts) > MAX_CONTENT:
        raise TooLarge(f"facts hold more than {MAX_CONTENT:,} characters in all.")
    masked = [from_ticket(fact.masked) for fact in facts]
    compared = [digests_in(each) + fact.content for each, fact in zip(masked, facts, strict=True)]
    # A fact that is stored with no digests may be any that has its words.
    named = [
        [_named(actor, each, fact.source_uri or url) for each in {text, fact.content}]
        for text, fact in zip(compared, facts, strict=True)
    ]
    keys = [set(map(fact_key, some)) for some in named]
    own = readable_memories(actor).filter(
        MemoryFilter(run_id=run_id).condition(actor),
        agent_id=author.agent_id,
        user_key=actor.user_key,
        fleet_id=fleet_id or author.fleet_id,
        visibility=visibility or Visibility.TEAM,
        status__in=LIVE_STATUSES,
        system_metadata__origin__source=INGESTED,
        content_digest__in=[each.content_digest for some in named for each in some],
    )
    held = set(map(fact_key, own.only("agent_id", "user_key", "source_uri", "content_digest")))
    # A file that has been edited since would bring them back in another run.
    erased = erased_keys(chain(*keys) if run_id is None else ())
    # The same for a retry, so that one undo reaches all that the two stored between them.
    digests = list(map(content_digest, compared))
    digests += [str(actor.user_key)] if actor.user else []
    run_id = run_id or str(UUID(private_digest("ingest run", author.agent_id, digests)[:32]))
    drafts = [
        (number, _draft(fact, masked[number], run_id, visibility, url, doc_hash))
        for number, (fact, key) in enumerate(zip(facts, keys, strict=True))
        if not (key & held or key & erased)
    ]
    if drafts:
        require_quota(Meter.WRITES, len(drafts))

    result = Committed(run_id, duplicates=sum(bool(key & held) for key in keys))
    result.errors = {n: Erased() for n, key in enumerate(keys) if key & erased and not key & held}
    change = new_change(actor, Kind.INGEST)
    for start in range(0, len(drafts), _BATCH):
        batch = dict(drafts[start : start + _BATCH])
        with as_one(change):
            outcomes = write_memories(actor=actor, drafts=batch, fleet_id=fleet_id, is_bulk=True)
        for number, outcome in sorted(outcomes.items()):
            if isinstance(outcome, Memory):
                result.created.append(outcome.id)
            elif isinstance(outcome, Duplicate):
                result.duplicates += 1
            else:
                result.errors[number] = outcome
    return result


def _named(actor: Actor, content: str, source_uri: str | None) -> Memory:
    """As much of a fact's memory as its `fact_key` is made of."""
    given = {"source_uri": source_uri}
    stored = Screen("read").fields(given)
    digest = content_digest(content, masked_among(given, stored))
    return Memory(
        **stored, agent_id=str(actor.agent_id), user_key=actor.user_key, content_digest=digest
    )


def _draft(
    fact: Proposal,
    masked: list[Masked],
    run_id: str,
    visibility: Visibility | None,
    url: str | None,
    doc_hash: str | None,
) -> Draft:
    fields = fact.stored_fields()
    cited = fields["metadata"] | ({} if doc_hash is None else {"doc_hash": doc_hash})
    return DrawnDraft(
        occasion=digests_in(masked),
        known=Known(masked),
        content=fields["content"],
        memory_type=fact.suggested_type,
        weight=fact.salience,
        source_uri=fields["source_uri"] or url,
        metadata={"source": INGESTED, **cited},
        origin=Effort(source=INGESTED),
        run_id=run_id,
        visibility=visibility,
    )


def undo(*, actor: Actor, run_id: str) -> int:
    """Deletes what that run ingested, as far as the actor may. Its other memories stay."""
    in_run = readable_memories(actor).filter(MemoryFilter(run_id=run_id).condition(actor))
    ingested = in_run.filter(parent=None, system_metadata__origin__source=INGESTED)
    if not (ids := list(ingested.values_list("id", flat=True))):
        raise NotFound("No memory of that run is left.")
    if not (deleted := delete_by_ids(actor=actor, ids=ids)):
        raise access.refusal(actor, access.Action.DELETE)
    return deleted
