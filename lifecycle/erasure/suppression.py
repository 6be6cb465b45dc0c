"""Deletes a selection in one transaction, so that no door has anything to hide."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from core import jobs
from core.sql import sql
from core.tenancy import current_tenant
from governance import vault
from governance.models import EndUser
from knowledge.entities.removal import remove_unsupported
from lifecycle.erasure import logs, repairs
from lifecycle.erasure.registry import Entry
from lifecycle.erasure.selection import Selection, follow
from lifecycle.erasure.stores import stores
from memory.erased import tombstones
from memory.erased.phrases import Phrase
from memory.mentions.placements import rearrange_alone
from memory.models import (
    Claim,
    Description,
    Embedding,
    EntityRelation,
    Erasure,
    Evidence,
    Link,
    Memory,
    Mention,
    Relation,
    Source,
    Version,
    Watermark,
)
from memory.policy import enqueue_settling
from memory.writing.duplicates import INGESTED, fact_key, key_of_version
from memory.writing.revising import Revision
from tenants.models import ApiKey

PURGE_JOB = "purge_erasure"

_KEEP_REMNANTS = """
    WITH kept AS (
        INSERT INTO memory_remnant (erasure_id, passage)
        SELECT {erasure}, jsonb_build_object(
            'id', id, 'content', content, 'terms', terms, 'term_total', term_total, 'hold', hold,
            'visibility', visibility, 'fleet_id', fleet_id, 'agent_id', agent_id,
            'speaker', speaker, 'user_key', user_key
        ) FROM memory_memory WHERE id = ANY({ids}) AND terms IS NOT NULL
    ) SELECT true
"""


def lock(selection: Selection) -> None:
    """What is derived from a memory after this waits, and then fails. What came before is added."""
    rearrange_alone()
    locked: set[UUID] = set()
    while unlocked := selection.memories.keys() - locked:
        rows = Memory.objects.filter(id__among=unlocked).order_by("id")
        list(rows.select_for_update().values_list("id"))
        locked |= unlocked
        follow(selection)


def counts_of(selection: Selection) -> dict[str, int]:
    ids = list(selection.memories)
    chunks = list(Memory.objects.filter(parent__among=ids).values_list("id", flat=True))
    counts = {
        "memories": Memory.objects.filter(id__among=ids).count(),
        "versions": Version.objects.filter(memory__among=ids).count(),
        "chunks": len(chunks),
        "vectors": Embedding.objects.filter(memory__among=ids + chunks).count(),
        "sources": len(selection.sources),
        "links": Link.objects.filter(Q(source__among=ids) | Q(target__among=ids)).count(),
        "claims": Claim.objects.filter(memory__among=ids).count(),
        "vault_keys": len(vault.holders() & {*ids, *selection.sources}),
        "entity_mentions": Mention.objects.filter(memory__among=ids).count(),
        "logged_queries": logs.logged_queries(selection.queries, ids).count(),
        "stored_replies": logs.stored_replies(selection.replies, ids).count(),
    }
    return counts | {name: len(rows) for name, rows in selection.rows.items()}


def tombstones_for(selection: Selection) -> set[str]:
    """Each but an id holds the row's author, and so stops that author's replay and nothing else."""
    keys: set[UUID | str | None] = {*selection.memories, *selection.sources}
    keys |= {id for ids in selection.rows.values() for id in ids}
    # A document's key is its name, under which a new one may be stored.
    notes = Memory.objects.filter(id__among=selection.memories, doc_id=None).defer("terms")
    for memory in notes.prefetch_related("versions").iterator(500):
        keys.add(memory.duplicate_key)
        keys.update(key_of_version(memory, state) for state in (memory, *memory.versions.all()))
        if memory.system_metadata.get("origin", {}).get("source") == INGESTED:
            keys.add(fact_key(memory))
    keys.update(Source.objects.filter(id__in=selection.sources).values_list("key", flat=True))
    return {tombstones.as_stored(key) for key in keys if key}


def suppress(
    pending: Revision, entry: Entry, selection: Selection, phrase: Phrase | None
) -> Erasure:
    """The selection is locked."""
    ids = list(selection.memories)
    erasure = Erasure.objects.create(
        **entry.model_dump(include={"id", "requested_at", "selected_by", "phrase_words"}),
        counts=counts_of(selection),
        repairs=repairs.foresee(selection),
    )
    entities = _entities_of(selection)
    for name, store in stores().items():
        store.erase(pending, selection.rows.get(name, ()), ids)
    _rest_claims_on_what_remains(ids)
    _unlearn(pending, ids, phrase)
    logs.logged_queries(selection.queries, ids).update(query=None)
    logs.refuse_replays(logs.stored_replies(selection.replies, ids))

    chunks = Memory.objects.filter(parent__among=ids).select_for_update()
    passages = ids + list(chunks.values_list("id", flat=True))
    sql(_KEEP_REMNANTS, erasure=erasure.id, ids=passages).rows()
    # An alias must not go on joining two names once its definition has gone.
    aliased = Mention.objects.filter(alias_from__among=ids).exclude(memory__among=ids)
    enqueue_settling(set(aliased.values_list("memory", flat=True)))
    aliased.delete()
    Memory.objects.filter(id__among=passages).only("id").delete()
    Source.objects.filter(id__in=selection.sources).only("id").delete()
    if user_key := entry.whole_user():
        erasure.counts |= _remove_user(user_key, entry.requested_at)
    gone = remove_unsupported(entities)
    if entry.entity_id is not None:
        gone |= remove_unsupported([entry.entity_id], even_if_described=True)
    erasure.counts |= {"entities": len(gone), "jobs": logs.drop_jobs(ids)}
    erasure.save(update_fields=["counts"])
    tombstones.bury([*entry.tombstones, *map(tombstones.as_stored, gone)])
    jobs.enqueue(PURGE_JOB, erasure_id=str(erasure.id))
    return erasure


def destroy_keys(selection: Selection) -> None:
    """No rollback brings them back, so call it once the registry has the erasure."""
    vault.destroy([*selection.memories, *selection.sources])


def _remove_user(key: UUID, at: datetime) -> dict[str, int]:
    """Their id goes with the last of their rows. One that a write has locked is in use again."""
    keys = ApiKey.objects.filter(tenant=current_tenant(), user_key=key, created_at__lte=at)
    revoked = keys.filter(revoked_at=None).update(revoked_at=timezone.now())
    Watermark.objects.filter(user_key=key, created_at__lte=at).delete()
    user = EndUser.objects.filter(id=key).select_for_update(skip_locked=True).first()
    kept: list[Any] = [Memory, Source, Description, EntityRelation, Watermark]
    is_gone = not any(model.objects.filter(user_key=key).exists() for model in kept)
    return {"users": user.delete()[0] if user and is_gone else 0, "keys_revoked": revoked}


def _entities_of(selection: Selection) -> set[UUID]:
    mentions = Mention.objects.filter(memory__among=selection.memories)
    described = Description.objects.filter(id__in=selection.rows.get("entity_descriptions", ()))
    return {id for rows in (mentions, described) for id in rows.values_list("entity_id", flat=True)}


def _rest_claims_on_what_remains(ids: Collection[UUID]) -> None:
    shaken = Evidence.objects.filter(source__among=ids).exclude(claim__among=ids).values("claim")
    remaining = Evidence.objects.filter(claim__in=shaken, withdrawn_by=None).exclude(
        source__among=ids
    )
    first = list(remaining.order_by("claim", "id").distinct("claim"))
    Link.objects.bulk_create(
        (
            Link(source_id=e.claim_id, relation=Relation.DERIVED_FROM, target_id=e.source_id)
            for e in first
        ),
        ignore_conflicts=True,
    )
    enqueue_settling([evidence.claim_id for evidence in first])


def _unlearn(pending: Revision, ids: Collection[UUID], phrase: Phrase | None) -> None:
    """Other notes may have learned these memories' tags. All else that they learn is their own."""
    tags: set[str] = set()
    for rows in (Memory.objects.filter(id__among=ids), Version.objects.filter(memory__among=ids)):
        for own, given in rows.values_list("tags", "metadata__tags"):
            stated = [*own, *(given if isinstance(given, list) else [])]
            tags |= {tag.lower() for tag in stated if isinstance(tag, str)}
    if not tags:
        return
    unlearned: dict[str, Any] = {"learned_tags": [], "context": None}
    Version.objects.filter(learned_tags__has_any_keys=tags).update(**unlearned)
    links = Link.objects.filter(relation=Relation.ASSOCIATED_WITH)
    related = {*links.filter(source__among=ids).values_list("target", flat=True)}
    related |= {*links.filter(target__among=ids).values_list("source", flat=True)}
    taught = Q(id__in=related, learned_tags__has_any_keys=tags)
    # A note that is deleted keeps its tags after the link to its teacher has gone.
    if named := {tag for tag in tags if phrase and phrase.spellings_in(tag)}:
        taught |= Q(learned_tags__has_any_keys=named, parent=None)
    notes = Memory.objects.filter(taught).exclude(id__among=ids)
    for note in notes.order_by("id").select_for_update(no_key=True):
        pending.amend(note, "evolve", unlearned)
