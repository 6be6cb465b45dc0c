"""What a preview remembers of its file, until the commit: keyed digests, and no text."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from core.actor import Actor
from core.digests import as_letters, private_digest
from knowledge.sources.masked_facts import digests_in
from memory.masked.values import Masked
from memory.models import Manifest

LASTS = timedelta(days=1)


def passage_key(content: str) -> str:
    """It has no digits, since it may be stored in metadata, where a number could be masked."""
    return as_letters(private_digest("passage", content.strip())[:20])


def file_digest(sha256: str) -> str:
    """The plain hash would let a value that is masked be guessed."""
    return private_digest("file", sha256)


def remember(
    actor: Actor, uri: str, doc_hash: str, statements: Iterable[Masked], data: bytes | str
) -> None:
    passages = defaultdict(list)
    for each in statements:
        passages[passage_key(each.text)].append(digests_in([each]))
    sha256 = hashlib.sha256(data if isinstance(data, bytes) else data.encode()).hexdigest()
    Manifest.objects.filter(created_at__lt=timezone.now() - LASTS).delete()
    Manifest.objects.bulk_create(
        [
            Manifest(id=id, passages=passages, file_digest=file_digest(sha256))
            for id in _ids(actor, uri, doc_hash)
        ],
        update_conflicts=True,
        update_fields=["passages", "file_digest", "created_at"],
        unique_fields=["id"],
    )


def recall(actor: Actor, uri: str, doc_hash: str) -> Manifest | None:
    """The caller's own preview of that file, or else anyone's."""
    ids = _ids(actor, uri, doc_hash)
    found = Manifest.objects.filter(created_at__gte=timezone.now() - LASTS).in_bulk(ids)
    if own := found.get(ids[0]):
        return own
    if anothers := found.get(ids[1]):
        # What was masked in it is that writer's to know.
        anothers.passages, anothers.file_digest = dict.fromkeys(anothers.passages), ""
    return anothers


def _ids(actor: Actor, uri: str, doc_hash: str) -> list[UUID]:
    callers = [[actor.key_id, actor.person, actor.user_key], None]
    return [UUID(private_digest("manifest", uri, doc_hash, each)[:32]) for each in callers]
