from django.db.models import Q
from django.utils import timezone

from core import jobs
from core.actor import Actor
from inference import embedding
from memory.indexing import vectors
from memory.models import Memory
from memory.writing import idempotency
from memory.writing.deleting import expire_some
from memory.writing.revising import EMBED_JOB, EXPIRE_JOB


@jobs.handler(EMBED_JOB)
def embed_memory(*, actor: Actor, memory_id: str) -> None:
    # The lock keeps an edit from slipping in between reading the text and storing its vector.
    waiting = Memory.objects.filter(id=memory_id, embedding_pending=True)
    memory = waiting.select_for_update(no_key=True).first()
    if memory is None:
        return
    passages = list(memory.chunks.all()) or [memory]
    try:
        embedding.download()
        embedded = embedding.embed([passage.content for passage in passages])
    except embedding.EmbedderUnavailable as error:
        raise jobs.Postpone from error
    vectors.store({passage.id: vector for passage, vector in zip(passages, embedded, strict=True)})
    waiting.update(embedding_pending=False)
    memory.chunks.update(embedding_pending=False)


@jobs.handler(EXPIRE_JOB)
def expire(*, actor: Actor) -> None:
    """Reads hide a memory from the moment it expires. This makes the record agree."""
    # A job is one transaction, and must not take more locks once it holds the audit chain's.
    if expire_some(actor=actor, overdue=Q(expires_at__lte=timezone.now())):
        jobs.enqueue(EXPIRE_JOB)


@jobs.handler(idempotency.PURGE_JOB)
def purge_stored_replies(*, actor: Actor) -> None:
    idempotency.purge()
