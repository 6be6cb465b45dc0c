"""Turns clusters of episodes into durable memories that cite them."""

from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from django.db import IntegrityError
from django.db.models import Exists, F, OuterRef, Q

from core.actor import Actor
from core.errors import Invalid
from governance.identity import as_author
from governance.models import Visibility
from knowledge.cleanups.chores import Chore, RunChange, in_hand
from knowledge.cleanups.distillation import distil, setting_of, share_a_setting
from knowledge.facts import masked_pairs, rulings
from knowledge.facts.contradictions import may_mean_the_same_person
from knowledge.facts.eligibility import (
    DISTILLED,
    SOUND,
    audience,
    event_time,
    timed,
)
from knowledge.facts.neighbours import nearest
from knowledge.facts.rulings import Grounds
from memory.models import Bead, Judge, Memory, MemoryType, Outcome, Ruling, Status, UpkeepRun
from memory.writing.creating import write_together
from memory.writing.labelling import guess_type
from memory.writing.schemas import Effort, ServerDraft

MOST_SEEDS = 200

_CLOSE = 0.75
_LARGEST_CLUSTER = 5
_WEIGHT = 0.8
_LASTING = (MemoryType.PREFERENCE, MemoryType.DECISION)

# Even if the result was deleted, unless that came of a rollback or of what befell another episode.
_DREAMT = Ruling.objects.filter(
    memory=OuterRef("id"), outcome=Outcome.CONSOLIDATED, other__withdrawn_by=None
).exclude(other__versions__replaced_through="follow", other__status=Status.DELETED)
_EPISODES = Q(
    SOUND,
    Q(memory_type=MemoryType.EPISODE, status=Status.ACTIVE, parent=None, child_count=0),
    ~Exists(Bead.objects.filter(memory=OuterRef("id"))),
    ~Exists(_DREAMT),
)


def _plan(actor: Actor, run: UpkeepRun) -> list[list[UUID]]:
    undreamt = _EPISODES & in_hand(actor, run)
    most_used = F("usage__recall_count").desc(nulls_last=True)
    seeds = Memory.objects.filter(undreamt).order_by(most_used, "-id")
    clusters: list[list[UUID]] = []
    taken: set[UUID] = set()
    for seed in seeds[: run.seed_limit or MOST_SEEDS]:
        if seed.id in taken:
            continue
        try:
            cluster = _cluster_around(seed, undreamt, taken)
        except Exception:
            # As a group of its own it is tried again, and named if it still fails.
            clusters.append([seed.id])
            continue
        if len(cluster) > 1:
            clusters.append(cluster)
            taken.update(cluster)
    return clusters


def _cluster_around(seed: Memory, undreamt: Q, taken: Collection[UUID] = ()) -> list[UUID]:
    near = nearest(seed, undreamt & Q(**audience(seed)))
    close = [n.memory for n in near if n.closeness >= _CLOSE and n.memory.id not in taken]
    cluster = [seed]
    for other in close:
        if len(cluster) < _LARGEST_CLUSTER and all(_belong_together(m, other) for m in cluster):
            cluster.append(other)
    return [episode.id for episode in cluster]


def _belong_together(one: Memory, other: Memory) -> bool:
    return (
        audience(one) == audience(other)
        and share_a_setting(one, other)
        and not masked_pairs.may_differ(one, other)
        and may_mean_the_same_person(one, other)
    )


class _Overtaken(Exception):
    """An episode has changed since it was read."""


def _work(actor: Actor, run: UpkeepRun, ids: list[UUID]) -> list[RunChange]:
    eligible = _EPISODES & in_hand(actor, run)
    if len(ids) == 1 and (seed := Memory.objects.filter(eligible, id=ids[0]).first()):
        ids = _cluster_around(seed, eligible)
    undreamt = timed(Memory.objects.filter(eligible, id__in=ids))
    episodes = sorted(undreamt, key=lambda episode: (event_time(episode), episode.id))
    if len(episodes) < 2 or not all(_belong_together(episodes[0], e) for e in episodes[1:]):
        return []
    text, covered = distil(episodes)
    if not text:
        return []
    # The result has the lowest of their trusts, and stands in for no episode that has more.
    trust = min(episode.agent_trust for episode in episodes)
    archived = [each.id for each in covered if not each.pinned and each.agent_trust == trust]
    change = RunChange(
        action="consolidate",
        memory_id=None,
        source_ids=[episode.id for episode in episodes],
        archived_ids=archived,
        reason=f"{len(episodes)} episodes tell of the same.",
    )
    if run.dry_run:
        return [change]
    fleet_id = episodes[0].fleet_id
    author, draft = _author(actor, fleet_id), _draft(text, episodes)
    try:
        with write_together(author, [draft], fleet_id, only_adds=False) as (pending, (durable,)):
            locked = rulings.lock(change.source_ids)
            if durable.hold or set(undreamt.values_list("id", "content_digest")) != {
                (episode.id, episode.content_digest) for episode in episodes
            }:
                raise _Overtaken
            grounds = Grounds(Judge.RULES, change.reason, run=run)
            for episode in locked.values():
                rule = rulings.archive if episode.id in archived else rulings.record
                rule(pending, episode, Outcome.CONSOLIDATED, durable, grounds)
    except (_Overtaken, IntegrityError, Invalid):
        # A cluster that cannot be written must not end every run that comes to it.
        return []
    return [change.model_copy(update={"memory_id": durable.id})]


def _author(actor: Actor, fleet_id: str | None) -> Actor:
    """Episodes of no fleet have every fleet for readers, so their dream must not go to its home."""
    author = as_author(actor)
    if fleet_id is None and author.agent is not None:
        return replace(author, agent=replace(author.agent, fleet_id=None))
    return author


def _draft(text: str, episodes: list[Memory]) -> ServerDraft:
    last, guessed = episodes[-1], guess_type(text)
    setting = setting_of(episodes)
    setting["metadata"] |= {"source": "dream"}
    return ServerDraft(
        content=text,
        occasion=str(last.id),
        memory_type=guessed if guessed in _LASTING else MemoryType.FACT,
        weight=_WEIGHT,
        visibility=Visibility(last.visibility),
        **setting,
        # The earliest, so that any fact that has come since can overtake it.
        ts_valid_start=event_time(episodes[0]),
        origin=Effort(source=DISTILLED),
        derived_from=[episode.id for episode in episodes],
    )


DREAM = Chore(_plan, _work)
