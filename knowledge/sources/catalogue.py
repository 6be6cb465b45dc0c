"""Lists, reads and removes sources. A caller learns of one only by passages that it sees."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Case, Count, Max, Min, Q, QuerySet, TextField, When
from django.db.models.functions import Cast

from audit.changes.keepers import STANDING
from audit.models import Kind
from core.actor import Actor
from core.errors import NotFound
from core.schema import Output
from governance import access
from governance.models import Visibility
from governance.screening import Screen
from governance.users import user_ids
from knowledge.sources import editions, manifests
from knowledge.sources.passages import PASSAGES, Place, place_for
from memory.filters import MemoryFilter, matching_memories
from memory.models import LIVE_STATUSES, Edition, Memory, Status
from memory.selectors import readable_memories
from memory.writing.revising import revision

_LIVE = Q(status__in=LIVE_STATUSES)


class IngestedSource(Output):
    id: UUID
    """That of its first passage. The id of any other names it too."""
    source_uri: str
    visibility: Visibility
    fleet_id: str | None
    user_id: str | None
    passages: int
    """Those in service."""
    updated_at: datetime


class SourceVersion(Output):
    id: UUID
    agent_id: str
    run_id: str
    change_id: UUID
    """What to undo it by."""
    doc_hash: str
    added: int
    outdated: int
    created_at: datetime


class SourceDetail(IngestedSource):
    versions: list[SourceVersion]
    """Newest first. What 0.1.0 ingested has none."""


def list_sources(actor: Actor, prefix: str | None = None) -> QuerySet[Any]:
    """Rows for `described`."""
    passages = matching_memories(actor, MemoryFilter()).filter(PASSAGES)
    return _grouped(passages.filter(source_uri__startswith=prefix) if prefix else passages)


def _grouped(passages: QuerySet[Memory]) -> QuerySet[Any]:
    readers = {
        "fleet": Case(When(visibility=Visibility.TEAM, then="fleet_id")),
        "owner": Case(When(visibility=Visibility.AGENT, then="agent_id")),
    }
    sources = passages.values("source_uri", "visibility", "user_key", **readers)
    counted = sources.annotate(
        first=Min(Cast("id", TextField())), live=Count("id", filter=_LIVE), last=Max("updated_at")
    )
    return counted.order_by("source_uri", "first")


def described(actor: Actor, rows: list[Any]) -> list[IngestedSource]:
    users = user_ids((row["user_key"] for row in rows), actor.user)
    return [
        IngestedSource.model_validate(
            {"id": UUID(row["first"]), "passages": row["live"], "updated_at": row["last"]}
            | {"fleet_id": row["fleet"], "user_id": users.get(row["user_key"])}
            | {name: row[name] for name in ("source_uri", "visibility")}
        )
        for row in rows
    ]


def access_source(actor: Actor, source_id: UUID) -> tuple[Place, QuerySet[Memory]]:
    """With its passages, the outdated ones too."""
    passages = readable_memories(actor).filter(PASSAGES)
    if (one := passages.filter(id=source_id).first()) is None:
        raise NotFound("No such source.")
    place = Place.of(str(one.source_uri), one)
    return place, passages.filter(place.condition())


def read_source(actor: Actor, source_id: UUID) -> SourceDetail:
    place, passages = access_source(actor, source_id)
    (source,) = described(actor, list(_grouped(passages)))
    versions = place.editions().defer("passages").reverse()[:100]
    return SourceDetail(**dict(source), versions=list(map(SourceVersion.model_validate, versions)))


def remove_source(*, actor: Actor, source_id: UUID) -> int:
    """Deletes its passages, as one change."""
    with revision(actor, Kind.DELETE) as pending:
        place, passages = access_source(actor, source_id)
        locked = list(passages.order_by("id").select_for_update(no_key=True))
        editions.require_may_replace(actor, place, locked)
        going = [each for each in locked if access.allows(actor, access.Action.DELETE, each)]
        if not going:
            raise access.refusal(actor, access.Action.DELETE)
        for memory in going:
            pending.change(memory, "delete", {"status": Status.DELETED})
        for edition in place.editions():
            pending.set(edition, "delete", {STANDING: False})
    return len(going)


def compare_files(
    *,
    actor: Actor,
    files: Mapping[str, str],
    root: str | None,
    fleet_id: str | None,
    visibility: Visibility | None,
) -> tuple[list[str], list[IngestedSource]]:
    """The files that differ from their sources, and the sources under `root` that are no file."""
    readers, screen = place_for(actor, "", fleet_id, visibility).readers(), Screen("read")
    cited = {uri: screen.address(uri) for uri in files}
    passages = readable_memories(actor).filter(PASSAGES, readers)
    present = passages.filter(source_uri__in=cited.values()).values("source_uri")
    standing = Edition.objects.filter(readers, source_uri__in=present, ended_at=None)
    current = dict(standing.order_by("id").values_list("source_uri", "fingerprint"))
    changed = [
        uri
        for uri, sha256 in files.items()
        if current.get(cited[uri])
        != editions.fingerprint(actor.agent_id, manifests.file_digest(sha256))
    ]
    if root is None:
        return changed, []
    others = passages.filter(source_uri__startswith=root).exclude(source_uri__in=cited.values())
    return changed, described(actor, list(_grouped(others)))
