"""The job that follows every change to a memory's words, standing or readers."""

from collections.abc import Sequence

from core import jobs, setbacks
from core.actor import Actor
from knowledge.entities.mentions import link_entities
from knowledge.facts import contradictions, related_notes
from knowledge.facts.claims import rivalry, verdicts
from knowledge.facts.eligibility import ASSERTED, NOTES, timed
from knowledge.facts.lapses import review_rulings
from knowledge.facts.neighbours import nearest
from memory.models import Memory, Relation, Settled
from memory.policy import BULK_SETTLE_JOB, SETTLE_JOB

_THOROUGHLY = 3
"""How many of a note's neighbours the model may see unprompted. Each costs 20 ms, and a risk."""


# Not atomic, or writers would wait on the audit chain while a model thinks.
@jobs.handler(SETTLE_JOB, atomic=False)
@jobs.handler(BULK_SETTLE_JOB, slow=True)
def settle(*, actor: Actor, ids: list[str]) -> None:
    memories = list(Memory.objects.filter(id__in=ids).order_by("id"))
    # Each step gets memories in any state, deleted too, and is safe to repeat.
    for step in [link_entities, verdicts.follow_sources, review_rulings, _compare]:
        step(actor, memories)
    Settled.objects.bulk_create(
        [Settled(memory=m, content_digest=m.content_digest) for m in memories],
        update_conflicts=True,
        update_fields=["content_digest"],
        unique_fields=["memory"],
    )
    # Last, or two jobs that fail on one memory would keep waking each other.
    setbacks.try_again(ids)


def _compare(actor: Actor, memories: Sequence[Memory]) -> None:
    ids = [memory.id for memory in memories]
    asserted = timed(Memory.objects.filter(id__in=ids, status__in=ASSERTED))
    neighbours = {
        note: nearest(note, NOTES & contradictions.true_after(note))
        for note in asserted.filter(NOTES)
    }
    pairs = [(note, near.memory) for note, found in neighbours.items() for near in found]
    closest = [(n, near.memory) for n, found in neighbours.items() for near in found[:_THOROUGHLY]]
    closest += [
        (claim, rival)
        for claim in asserted.filter(claim__isnull=False).select_related("claim")
        for rival in rivalry.rivals(claim.claim, contradictions.true_after(claim))
    ]
    contradictions.rule_on(actor, contradictions.examine(closest, pairs))

    taught = related_notes.taught_by(ids)
    links = related_notes.link_notes(neighbours) if neighbours else []
    related = {link.target_id for link in links if link.relation == Relation.ASSOCIATED_WITH}
    related_notes.evolve(actor, taught | related)
