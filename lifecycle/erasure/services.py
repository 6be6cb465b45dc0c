"""Previewing, confirming and reading erasures. All of it is for a tenant's administrators."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from audit import services as audit
from core.actor import Actor
from core.digests import private_digest
from core.errors import Conflict, Invalid, NotFound
from core.ids import new_id
from core.tenancy import current_tenant
from core.users import User
from fleetlore_common.redaction.spans import PLACEHOLDER
from governance.screening import Screen
from governance.users import is_known
from lifecycle.erasure import logs, registry, suppression
from lifecycle.erasure.finder import Finder
from lifecycle.erasure.selection import Selection, Why, beyond_matching, select
from lifecycle.erasure.selector import LeaveOut, Selector
from lifecycle.erasure.stores import stores
from memory import usage
from memory.mentions.placements import current_id
from memory.models import Erasure, Memory, Source
from memory.writing.revising import revision
from tenants.holds import is_on_hold, require_no_hold

MOST_LISTED = 1000
PREVIEW_HOLDS = timedelta(hours=24)


class Listed(NamedTuple):
    id: UUID
    kind: str
    """The name under which it is counted."""
    text: str
    spellings: list[str]


@dataclass(frozen=True)
class Foresight:
    digest: str
    counts: dict[str, int]
    spellings: dict[str, int]
    """With the number of rows that have each, the commonest first."""
    memories: list[tuple[Memory, Why, list[str]]]
    others: list[Listed]
    """Of these three, the first thousand."""
    unmatched_masked: int
    warnings: list[str]


def preview_erasure(*, actor: Actor, selector: Selector, leave_out: LeaveOut) -> Foresight:
    actor.require_tenant_admin()
    digest = _digest(selector, leave_out, timezone.now())
    finder = Finder.of(selector, leave_out)
    selection = select(finder)
    _require_known(leave_out, finder)
    listed = list(
        Memory.objects.filter(id__in=sorted(selection.memories)[:MOST_LISTED]).order_by("id")
    )
    usage.note_given(actor, "list", listed)
    spellings = Counter(each for found in finder.spellings.values() for each in sorted(found))
    unmatched = beyond_matching(finder, selector.phrase, selection) if selector.phrase else 0
    return Foresight(
        digest=digest,
        counts=suppression.counts_of(selection),
        spellings=dict(spellings.most_common(MOST_LISTED)),
        memories=[(m, selection.memories[m.id], sorted(finder.spellings[m.id])) for m in listed],
        others=_others(selection, finder)[:MOST_LISTED],
        unmatched_masked=unmatched,
        warnings=_warnings(selector, unmatched),
    )


def _others(selection: Selection, finder: Finder) -> list[Listed]:
    previews = {
        name: stores()[name].previews(sorted(ids)[:MOST_LISTED])
        for name, ids in selection.rows.items()
    }
    # Any other turn goes with its beads.
    lone = Source.objects.filter(id__among=selection.sources, beads=None).order_by("id")
    previews["sources"] = {
        turn.id: " ".join(said["content"] for said in turn.data["turns"])
        for turn in lone[:MOST_LISTED]
    }
    return [
        Listed(id, kind, text, sorted(finder.spellings[id]))
        for kind, texts in previews.items()
        for id, text in texts.items()
    ]


def _require_known(leave_out: LeaveOut, finder: Finder) -> None:
    """A slip of the hand would destroy what was meant to stay."""
    met = {spelling for found in finder.spellings.values() for spelling in found}
    for place, spelling in enumerate(leave_out.spellings, 1):
        if spelling not in met:
            message = f"Spelling {place} is not one that the preview lists. Copy it exactly"
            raise Invalid.field("leave_out", message)
    unknown = set(leave_out.ids)
    for rows in (Memory.objects.filter(parent=None), Source.objects.all()):
        unknown -= set(rows.filter(id__among=unknown).values_list("id", flat=True))
    for store in stores().values() if unknown else ():
        unknown -= store.previews(unknown).keys()
    if unknown:
        raise Invalid.field("leave_out", f"The preview lists no row {min(unknown)}")


def _digest(selector: Selector, leave_out: LeaveOut, at: datetime) -> str:
    """Shows what was previewed, and when."""
    moment = str(round(at.timestamp() * 1e6))
    return f"{moment}.{private_digest('erasure', selector.named(), _spared(leave_out), moment)}"


def _spared(leave_out: LeaveOut) -> str:
    return private_digest("left out", sorted(leave_out.spellings), sorted(leave_out.ids))


def _previewed_at(selector: Selector, leave_out: LeaveOut, digest: str) -> datetime:
    """A confirmation may leave out what its preview showed, and never take what that left out."""
    moment = digest.partition(".")[0]
    if moment.isascii() and moment.isdigit() and len(moment) < 18:
        at = datetime.fromtimestamp(int(moment) / 1e6, UTC)
        previews = (_digest(selector, each, at) for each in (LeaveOut(), leave_out))
        if any(constant_time_compare(each, digest) for each in previews):
            return at
    message = "The digest is not from a preview of this selector and leave_out. Preview it again."
    raise Conflict(message, code="SELECTION_CHANGED")


def _warnings(selector: Selector, unmatched: int) -> list[str]:
    phrase, uri = (
        Screen("read").text(text or "") for text in (selector.phrase, selector.source_uri)
    )
    warnings = {
        f"Memories that may hold this behind a placeholder, and stay: {unmatched:,}. Their values "
        "were masked without a digest, by an older version or before an import. Name a person, "
        "a run or an entity too, in another erasure.": unmatched > 0,
        "A masked value is found only by a phrase that is the value alone.": bool(
            phrase != (selector.phrase or "") and any(map(str.isalnum, PLACEHOLDER.sub("", phrase)))
        ),
        "This source_uri holds a value that is masked when it is stored, so it finds only what "
        "was stored unmasked. Give the value as the phrase.": uri != (selector.source_uri or ""),
        "No end user has this id. It must be typed exactly as it was given.": bool(
            selector.user_id and not is_known(User.named(selector.user_id))
        ),
        "The tenant is under a legal hold, so nothing can be erased.": is_on_hold(current_tenant()),
    }
    return [warning for warning, applies in warnings.items() if applies]


@transaction.atomic
def erase(*, actor: Actor, selector: Selector, digest: str, leave_out: LeaveOut) -> Erasure:
    """Takes all that matches by now, or it could never finish while writes go on.

    One preview confirms one erasure. A retry gets the erasure that its first try made.
    """
    actor.require_tenant_admin()
    previewed_at = _previewed_at(selector, leave_out, digest)
    spared = _spared(leave_out)
    # Its lock also keeps a tenant to one erasure at a time.
    require_no_hold(current_tenant())
    with revision(actor) as pending:
        done = Erasure.objects.filter(digest__startswith=digest).first()
        if done and done.digest == f"{digest} {spared}":
            return done
        if done or previewed_at < timezone.now() - PREVIEW_HOLDS:
            message = "The preview has been used, or is over a day old. Preview it again."
            raise Conflict(message, code="SELECTION_CHANGED")
        finder, requested_at = Finder.of(selector, leave_out), timezone.now()
        selection = select(finder)
        _require_known(leave_out, finder)
        suppression.lock(selection)
        entry = _entry(selection, selector, finder, requested_at)
        late = Memory.objects.filter(id__among=selection.memories, created_at__gt=previewed_at)
        since_preview = late.count()
        erasure = suppression.suppress(pending, entry, selection, finder.phrase)
        erasure.digest = f"{digest} {spared}"
        erasure.counts["written_since_preview"] = since_preview
        erasure.save(update_fields=["digest", "counts"])
        detail = {"selected_by": entry.selected_by, "memories": erasure.counts["memories"]}
        detail |= {"left_out": {"spellings": len(leave_out.spellings), "ids": leave_out.ids}}
        pending.note(audit.Event("create", "erasure", erasure.id, detail))
        # Before the commit: an erasure that a crash cuts short is finished at the next start.
        registry.append(current_tenant().schema_name, entry)
        suppression.destroy_keys(selection)
    return erasure


def _entry(
    selection: Selection, selector: Selector, finder: Finder, at: datetime
) -> registry.Entry:
    queries = logs.logged_queries(selection.queries, selection.memories)
    tombstones, phrase_words = suppression.tombstones_for(selection), None
    if finder.phrase and not finder.named:
        # By these, a later query for it is logged without its words.
        tombstones |= finder.phrase.keys | finder.phrase.turned_keys
        phrase_words = max(finder.phrase.lengths)
    is_an_entity = selector.named().keys() == {"entity_id"} and not finder.left_out
    return registry.Entry(
        id=new_id(),
        requested_at=at,
        selected_by=sorted(selector.named()),
        phrase_words=phrase_words,
        memories=list(selection.memories),
        derived={id for id, why in selection.memories.items() if why is Why.DERIVED},
        sources=list(selection.sources),
        rows={name: list(ids) for name, ids in selection.rows.items() if ids},
        entity_id=current_id(finder.named["entity_id"]) if is_an_entity else None,
        queries=list(queries.values_list("id", flat=True)),
        tombstones=sorted(tombstones),
        selector=finder.seal(),
    )


def all_erasures(*, actor: Actor) -> QuerySet[Erasure]:
    actor.require_tenant_admin()
    return Erasure.objects.defer("repairs").order_by("-id")


def access_erasure(*, actor: Actor, erasure_id: UUID) -> Erasure:
    if erasure := all_erasures(actor=actor).filter(id=erasure_id).first():
        return erasure
    raise NotFound("No such erasure.")
