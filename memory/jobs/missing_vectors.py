"""The job that gives memories the vectors which their writes could not get."""

from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Coalesce

from core import jobs
from core.actor import Actor
from inference.errors import ModelUnavailable
from memory.indexing import spaces, vectors
from memory.indexing.vectors import BATCH, EMBED_JOB, Refusal
from memory.models import Memory
from memory.policy import enqueue_settling


@jobs.handler(EMBED_JOB, atomic=False)
def embed_memories(*, actor: Actor, ids: list[str] | None = None) -> None:
    """Embeds one batch of what these memories lack. With none named, it finds those that do."""
    if ids is None:
        _enqueue_all_that_lack()
        return
    missing = vectors.missing(spaces.current_id()).filter(Q(id__in=ids) | Q(parent__in=ids))
    # All of a lone memory, so that a chunk which is refused holds up none after it.
    refused = _fill_in(list(missing if len(ids) == 1 else missing[:BATCH]))

    with transaction.atomic():
        # Under these locks, no edit can leave a memory without its vector as its flag is cleared.
        wholes = Memory.objects.filter(id__in=ids).order_by("id").only("embedding_pending")
        waiting = {m.id for m in wholes.select_for_update(no_key=True) if m.embedding_pending}
        unfinished = set(missing.values_list(Coalesce("parent", "id"), flat=True))
        rows = Memory.objects.filter(Q(id__in=ids) | Q(parent__in=ids))
        lacks = Q(id__in=unfinished) | Q(id__in=missing.values("id"))
        rows.filter(lacks, embedding_pending=False).update(embedding_pending=True)
        rows.filter(~lacks, embedding_pending=True).update(embedding_pending=False)
        enqueue_settling(waiting - unfinished)
        if rest := unfinished - refused.keys():
            jobs.enqueue(EMBED_JOB, ids=sorted(map(str, rest)))
        # A deleted one is asked for again if it is restored.
        wanted = list(wholes.filter(id__in=unfinished & refused.keys(), deleted_at=None))
        for memory in wanted if len(ids) > 1 else ():
            jobs.set_aside(refused[memory.id], EMBED_JOB, ids=[str(memory.id)])
    if wanted and len(ids) == 1:
        raise refused[wanted[0].id]


def _fill_in(passages: list[Memory]) -> dict[UUID, Refusal]:
    """Gives the whole memories of those that are refused."""
    if not passages:
        return {}
    try:
        space = spaces.load(spaces.current_id(), "background")
        space.embedder.fetch()
        return {
            passage.whole_id: refusal
            for at in range(0, len(passages), BATCH)
            for passage, refusal in vectors.fill_in(space, passages[at : at + BATCH]).items()
        }
    except ModelUnavailable as error:
        raise jobs.Postpone(str(error), seconds=error.retry_after) from None


def _enqueue_all_that_lack() -> None:
    lacking = vectors.missing(spaces.current_id()).values_list(Coalesce("parent", "id"), flat=True)
    flagged = Memory.objects.filter(embedding_pending=True, parent=None)
    ids = sorted(map(str, {*lacking, *flagged.values_list("id", flat=True)}))
    jobs.enqueue_each(
        EMBED_JOB, [{"ids": ids[at : at + BATCH]} for at in range(0, len(ids), BATCH)]
    )
