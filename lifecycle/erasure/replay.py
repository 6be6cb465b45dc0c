"""Brings a database that has been put back in time up to date with the registry."""

from django.db import transaction

from audit import services as audit
from core.actor import Actor
from core.tenancy import current_tenant
from governance import vault
from lifecycle.erasure import purge, registry, suppression
from lifecycle.erasure.finder import Finder, Shortlists
from lifecycle.erasure.selection import Selection, Why, select
from memory.erased import tombstones
from memory.models import Erasure, ErasureStatus, Memory
from memory.writing.revising import Revision, revision
from tenants.models import Tenant


def lacking() -> list[registry.Entry]:
    """The current tenant's erasures that its schema lacks. It works on one that is behind, too."""
    if not (entries := registry.entries(current_tenant().schema_name)):
        return []
    known = set(Erasure.objects.values_list("id", flat=True))
    return [entry for entry in entries if entry.id not in known]


def destroy_erased_keys() -> None:
    """An older copy of the vault's folder may have been put back."""
    if vault.holders():
        entries = registry.entries(current_tenant().schema_name)
        vault.destroy(id for entry in entries for id in (*entry.memories, *entry.sources))


def catch_up(actor: Actor) -> int:
    """Applies what is lacking, and finishes every purge. Returns how many were lacking."""
    destroy_erased_keys()
    missing, applied = lacking(), 0
    shortlists = Shortlists(filter(None, (entry.sealed_selector() for entry in missing)))
    for entry in missing:
        with revision(actor) as pending:
            # One that was being made, or applied by another process, is there by now.
            if not Erasure.objects.filter(id=entry.id).exists():
                _apply(pending, entry, shortlists)
                applied += 1
    for erasure in Erasure.objects.exclude(status=ErasureStatus.COMPLETE).order_by("id"):
        purge.finish(actor, erasure.id)
    return applied


@transaction.atomic
def wait_for_erasures() -> None:
    """One that is being made is in the registry before it is in the database."""
    list(Tenant.objects.filter(pk=current_tenant().pk).select_for_update(no_key=True).values("pk"))


def _apply(pending: Revision, entry: registry.Entry, shortlists: Shortlists) -> None:
    """Erases the rows that it took, and all others that it would have taken had they been there."""
    selector = entry.sealed_selector()
    finder = Finder.again(selector, entry.requested_at, shortlists) if selector else None
    selection = select(finder, most=None) if finder else Selection(left_out=set())
    present = Memory.objects.filter(id__among=entry.memories).values_list("id", flat=True)
    selection.add({id: Why.DERIVED if id in entry.derived else Why.MATCHES for id in present})
    selection.sources |= set(entry.sources)
    selection.queries |= set(entry.queries)
    for name, ids in entry.rows.items():
        selection.rows.setdefault(name, set()).update(ids)
    suppression.lock(selection)
    tombstones.bury(suppression.tombstones_for(selection))
    suppression.suppress(pending, entry, selection, finder.phrase if finder else None)
    suppression.destroy_keys(selection)
    pending.note(audit.Event("replay", "erasure", entry.id))
