"""The job that clears the vectors which 0.1.0 stored for texts that the embedder cannot read."""

from core import jobs
from core.actor import Actor
from inference.errors import ModelUnavailable
from memory.indexing import spaces, vectors
from memory.models import Memory

JOB = "clear_illegible_vectors"
MIGRATION = "memory.0011_illegible_texts"
"""Data from before it may hold such vectors."""

_STEP = 2000


@jobs.handler(JOB, slow=True)
def clear(*, actor: Actor, after: str | None = None) -> None:
    passages = Memory.objects.filter(child_count=0).only("content", "parent").order_by("id")
    step = list((passages.filter(id__gt=after) if after else passages)[:_STEP])
    try:
        space = spaces.load(spaces.current_id(), "background")
        space.embedder.fetch()
        if illegible := [each for each in step if not space.embedder.reads(each.content)]:
            vectors.fill_in(space, illegible)
    except ModelUnavailable as error:
        raise jobs.Postpone(str(error), seconds=error.retry_after) from None
    if len(step) == _STEP:
        jobs.enqueue(JOB, once=str(step[-1].id), after=str(step[-1].id))
