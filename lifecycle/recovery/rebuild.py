"""Remakes what is derived from the stored records, while the server goes on serving."""

from collections.abc import Iterator
from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet
from django_tenants.utils import tenant_context

from audit import services as audit
from core import jobs
from core.actor import Actor
from core.maintenance import execute
from core.tenancy import current_tenant
from knowledge.entities.mentions import link_memories
from lifecycle.erasure.replay import catch_up
from lifecycle.recovery import indexes, keyword_index, progress, schemas
from memory.indexing import spaces, switching, vectors
from memory.mentions.stated_links import RELINK_JOB
from memory.models import Memory

_LINKED_AT_ONCE = 200


def rebuild(
    *, actor: Actor, tenant_id: str | None, all_vectors: bool
) -> Iterator[tuple[str, dict[str, int]]]:
    """Gives each tenant as it is done, with what was wrong."""
    with progress.in_turn(), switching.alone():
        for tenant in schemas.chosen_tenants(actor, tenant_id):
            schemas.require_schema(tenant.slug, tenant.schema_name)
            schemas.migrate(tenant.schema_name, tenant.slug)
            with tenant_context(tenant):
                mended = _rebuild(replace(actor, tenant_id=tenant.slug), all_vectors)
            yield tenant.slug, mended


def _rebuild(actor: Actor, all_vectors: bool) -> dict[str, int]:
    tenant = current_tenant()
    found = {"unapplied erasures": catch_up(actor)}
    found |= keyword_index.mend()
    found |= _embed(all_vectors)
    wholes = Memory.objects.filter(parent=None).only("id")
    for batch in _in_batches("Linking entities", wholes, _LINKED_AT_ONCE):
        with jobs.set_aside_on_error(RELINK_JOB, ids=[str(memory.id) for memory in batch]):
            link_memories([memory.id for memory in batch])
    progress.say(f"Indexing {tenant} ...")
    found["broken indexes"] = len(indexes.out_of_order())
    indexes.remake()
    tables = schemas.tables(tenant.schema_name)
    execute(f"ANALYZE {', '.join(schemas.quoted(tenant.schema_name, name) for name in tables)}")

    mended = {what: count for what, count in found.items() if count}
    with transaction.atomic():
        audit.record(actor, "rebuild", "tenant", tenant.slug, mended=mended)
    return mended


def _embed(all_vectors: bool) -> dict[str, int]:
    missing = vectors.missing(spaces.current_id())
    found = {
        "stray vectors": indexes.stray_vectors().delete()[0],
        "missing vectors": missing.count(),
    }
    passages = Memory.objects.filter(child_count=0).only("content", "parent")
    if (wanted := passages if all_vectors else missing).exists():
        space = spaces.load(spaces.current_id(), "background")
        space.embedder.fetch()
        for batch in _in_batches("Embedding", wanted, vectors.BATCH):
            for passage, refusal in vectors.fill_in(space, batch).items():
                progress.say(f"Memory {passage.whole_id} got no new vector. {refusal}")
        found["missing vectors"] -= min(missing.count(), found["missing vectors"])
        # It goes on with what was refused, and says of the others that they are no longer pending.
        jobs.enqueue(vectors.EMBED_JOB)
    return found


def _in_batches(doing: str, rows: QuerySet[Memory], size: int) -> Iterator[list[Memory]]:
    rows = rows.order_by("id")
    with progress.bar(doing, rows.count(), " rows") as bar:
        batch = list(rows[:size])
        while batch:
            yield batch
            bar.update(len(batch))
            # A short batch has caught up with the writers, who would otherwise keep this going.
            batch = list(rows.filter(id__gt=batch[-1].id)[:size]) if len(batch) == size else []
