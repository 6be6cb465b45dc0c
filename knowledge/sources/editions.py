"""Makes a commit the next version of its source, and keeps the passages in step with versions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from uuid import UUID

from audit.changes import history
from audit.changes.keepers import keeper_of
from audit.changes.lifts import lift
from audit.services import Event
from core.actor import Actor
from core.digests import private_digest
from core.errors import Forbidden
from governance import access
from knowledge.sources.passages import Comparison, Place
from memory.models import LIVE_STATUSES, Edition, Manifest, Memory, Status
from memory.writing.keeper import KEEP
from memory.writing.revising import Revision, Touched
from memory.writing.superseding import end_of


@dataclass
class Renewal:
    """One source's part of a commit."""

    place: Place
    doc_hash: str
    manifest: Manifest
    created: set[UUID] = field(default_factory=set)
    pages: dict[UUID, int] = field(default_factory=dict)
    """Where the passages that it keeps are now."""
    reworded: set[UUID] = field(default_factory=set)
    """The passages whose place an edited fact takes."""
    lacking: set[str] = field(default_factory=set)
    """The file's statements that the commit leaves out, or could not store."""


def fingerprint(agent_id: str | None, file_digest: str) -> str:
    """It has the agent, so that no other learns whether a file with guessed values is the one."""
    return private_digest("ingested file", agent_id, file_digest)


def may_replace(actor: Actor, place: Place, stored: Collection[Memory]) -> bool:
    """It is its last version's author's."""
    current = place.editions().defer("passages").last()
    owners: list[access.Governed] = [current] if current else [*stored]
    return not owners or any(access.allows(actor, access.Action.EDIT, each) for each in owners)


def require_may_replace(actor: Actor, place: Place, stored: Collection[Memory]) -> None:
    if not may_replace(actor, place, stored):
        message = (
            "Someone else has ingested this source's last version. To change it takes trust 3."
        )
        raise Forbidden(message, code="AGENT_TRUST_TOO_LOW")


def renew(pending: Revision, renewal: Renewal, run_id: str) -> tuple[list[UUID], list[UUID]]:
    """Returns the passages that it has outdated, and those that it had no right to."""
    actor, place, manifest = pending.actor, renewal.place, renewal.manifest
    found = Comparison.of(actor, place, manifest)
    if not may_replace(actor, place, found.stored):
        return [], []
    locked = keeper_of("memory").load([each.id for each in found.stored])
    reworded = renewal.reworded if renewal.created else set()
    ids = ({each.id for each in found.absent()} | reworded) - renewal.created
    absent = [m for id, m in locked.items() if id in ids and m.status in LIVE_STATUSES]
    going = {each.id: each for each in absent if access.allows(actor, access.Action.EDIT, each)}
    is_whole = manifest.file_digest and not renewal.lacking
    edition = Edition(
        **place._asdict() | {"agent_id": actor.agent_id},
        run_id=run_id,
        change_id=pending.entry.id,
        doc_hash=renewal.doc_hash,
        fingerprint=fingerprint(actor.agent_id, manifest.file_digest) if is_whole else None,
        passages=sorted(locked.keys() - going.keys()),
        added=len(renewal.created),
        outdated=len(going),
    )
    left = [each.id for each in absent if each.id not in going]
    if not (going or renewal.created or _is_news(edition, place.editions().last())):
        return [], left

    edition.save()
    pending.made(edition, "create")
    for memory in going.values():
        _outdate(pending, memory, edition)
    kept = {id: locked[id] for id in edition.passages if id not in renewal.created}
    _keep(pending, kept, renewal.pages)
    detail = {"added": edition.added, "outdated": edition.outdated}
    pending.note(Event("create", "edition", edition.id, detail))
    return list(going), left


def _is_news(edition: Edition, current: Edition | None) -> bool:
    if current is None:
        return bool(edition.passages)
    is_own = edition.agent_id == current.agent_id
    is_another_file = is_own and edition.fingerprint not in (None, current.fingerprint)
    return edition.doc_hash != current.doc_hash or is_another_file


def _outdate(pending: Revision, memory: Memory, by: Edition, *, follows: bool = False) -> None:
    end = end_of(memory, memory.ts_valid_end, by.created_at)
    changes = {"status": Status.OUTDATED, "ts_valid_end": end}
    pending.change(memory, "outdate", changes, cause=by.id, follows=follows)


def _keep(pending: Revision, kept: Mapping[UUID, Memory], pages: Mapping[UUID, int]) -> None:
    """So that they stay if the version that first had them is undone."""
    for memory in kept.values():
        if memory.deleted_at or not access.allows(pending.actor, access.Action.EDIT, memory):
            continue
        pending.record(keeper_of(memory), memory, "status", memory.status, KEEP)
        if (page := pages.get(memory.id)) and page != memory.metadata.get("page"):
            pending.change(memory, "update", {"metadata": memory.metadata | {"page": page}})


def follow(pending: Revision, touched: Touched) -> None:
    """If a version in the middle is undone, what it had outdated is still not in the last one."""
    if "edition" not in touched:
        return
    changed = list(Edition.objects.filter(id__among=touched["edition"]).defer("passages"))
    caused = [e for e in pending.caused_by([e.id for e in changed if e.ended_at]) if e.follows]
    histories = history.histories("memory", {effect.thing_id for effect in caused})
    stand = {effect.id for each in histories.values() for effect in history.standing(each)}
    lift(pending, [effect for effect in caused if effect.id in stand], "undo", follows=True)

    for place in {Place.of(each.source_uri, each) for each in changed}:
        if (current := place.editions().last()) is None:
            continue
        earlier = Edition.objects.filter(place.condition(), id__lt=current.id)
        had = {id for ids in earlier.values_list("passages", flat=True) for id in ids}
        strays = Memory.objects.filter(
            id__among=had - set(current.passages), status__in=LIVE_STATUSES
        )
        for memory in strays.order_by("id").select_for_update(no_key=True):
            _outdate(pending, memory, current, follows=True)
