"""The job that follows every change to a memory's words, standing or readers."""

from collections.abc import Sequence
from itertools import product

from django.db import transaction
from django.db.models import Q

from core import jobs, setbacks
from core.actor import Actor, Credential
from core.tenancy import current_tenant
from knowledge.entities.mentions import link_entities
from knowledge.facts import contradictions, personal_changes, related_notes
from knowledge.facts.claims import rivalry, verdicts
from knowledge.facts.comparison.templates import Bond
from knowledge.facts.contradictions import true_after
from knowledge.facts.eligibility import (
    ASSERTED,
    NOTES,
    SELF_STATEMENTS,
    event_time,
    is_self_stated,
    statement_in,
    timed,
)
from knowledge.facts.lapses import review_rulings
from knowledge.facts.neighbours import ITS_TIME, Neighbour, nearest_to_each
from memory.models import Memory, Relation, Settled
from memory.policy import BULK_SETTLE_JOB, SETTLE_JOB
from memory.selectors import keep_from_erasure

_THOROUGHLY = 3
"""How many of a note's neighbours the model may see unprompted. Each costs 20 ms, and a risk."""
_MOST_OF_A_USER = 500


# Not atomic, or writers would wait on the audit chain while a model thinks.
@jobs.handler(SETTLE_JOB, atomic=False)
@jobs.handler(BULK_SETTLE_JOB, slow=True)
def settle(*, actor: Actor, ids: list[str]) -> None:
    memories = list(Memory.objects.filter(id__in=ids).order_by("id"))
    # Each step gets memories in any state, deleted too, and is safe to repeat.
    for step in [link_entities, verdicts.follow_sources, review_rulings, _compare]:
        step(actor, memories)
    with transaction.atomic():
        present = keep_from_erasure([memory.id for memory in memories])
        Settled.objects.bulk_create(
            [
                Settled(memory=m, content_digest=m.content_digest)
                for m in memories
                if m.id in present
            ],
            update_conflicts=True,
            update_fields=["content_digest"],
            unique_fields=["memory"],
        )
    # Last, or two jobs that fail on one memory would keep waking each other.
    setbacks.try_again(ids)


def _compare(actor: Actor, memories: Sequence[Memory]) -> None:
    ids = [memory.id for memory in memories]
    asserted = timed(Memory.objects.filter(id__in=ids, status__in=ASSERTED))
    neighbours = nearest_to_each(asserted.filter(NOTES), NOTES & true_after(ITS_TIME))
    pairs, closest = [], []
    for note, found in neighbours.items():
        rivals = [near for near in found if not _is_of_another_thing(note, near)]
        pairs += [(note, near.memory) for near in rivals]
        # Among many of one template, that two name the same thing tells more than their closeness.
        ranked = sorted(found, key=lambda near: near.bond is not Bond.SUBJECT)[:_THOROUGHLY]
        closest += [(note, near.memory) for near in ranked if near in rivals]
    closest += [
        (claim, rival)
        for claim in asserted.filter(claim__isnull=False).select_related("claim")
        for rival in rivalry.rivals(claim.claim, true_after(event_time(claim)))
    ]
    among = (SELF_STATEMENTS | NOTES) & Q(status__in=ASSERTED)
    closest += [
        (said, near.memory)
        for said, found in nearest_to_each(asserted.filter(SELF_STATEMENTS), among).items()
        for near in found[:_THOROUGHLY]
    ]
    closest += _personal_pairs(memories)
    contradictions.rule_on(actor, contradictions.examine(closest, pairs))

    taught = related_notes.taught_by(ids)
    links = related_notes.link_notes(neighbours) if neighbours else []
    related = {link.target_id for link in links if link.relation == Relation.ASSOCIATED_WITH}
    related_notes.evolve(actor, taught | related)


def _is_of_another_thing(note: Memory, near: Neighbour) -> bool:
    return near.bond is Bond.TEMPLATE and contradictions.are_of_two_things(note, near.memory)


def replace_at_once(beads: list[Memory]) -> None:
    """So that the very next recall has a user's correction. It asks no model."""
    cases = contradictions.examine([], _personal_pairs(list(filter(is_self_stated, beads))))
    contradictions.rule_on(Actor(Credential.SYSTEM, current_tenant().slug), cases)


def _personal_pairs(memories: Sequence[Memory]) -> list[contradictions.Pair]:
    """Each statement about an end user, with those of theirs that it may replace, or they it."""
    ids = {m.id for m in memories if personal_changes.may_replace(statement_in(m))}
    pairs: list[contradictions.Pair] = []
    for user_key in {m.user_key for m in memories if m.user_key and m.id in ids}:
        own = Memory.objects.filter(SELF_STATEMENTS | NOTES, user_key=user_key, status__in=ASSERTED)
        known = list(timed(own).defer("terms").order_by("-id")[:_MOST_OF_A_USER])
        for new, old in product([each for each in known if each.id in ids], known):
            texts = statement_in(old), statement_in(new)
            if personal_changes.weigh(*texts) or personal_changes.weigh(*texts[::-1]):
                pairs.append((new, old))
    return pairs
