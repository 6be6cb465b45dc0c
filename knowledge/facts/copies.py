"""When one memory can stand in for another."""

from django.db.models import Exists, F, OuterRef, Q

from knowledge.facts import rulings
from knowledge.facts.contradictions import may_mean_the_same_person
from knowledge.facts.eligibility import audience, is_ingested, subject_of
from knowledge.facts.masked_pairs import say_the_same
from memory.mentions.stated_links import stated_ids
from memory.models import Memory, MemoryType, Outcome

# The same words in another run tell of another time that it happened.
_EVENTS = (MemoryType.EPISODE, MemoryType.ACTION, MemoryType.TASK)


_SAME = ("ts_valid_start", "ts_valid_end", "expires_at", "predicate", "object_value")


def stands_in(kept: Memory, copy: Memory) -> bool:
    """Whether nothing would be lost to any reader, at any time, without the copy."""
    same = list(_SAME)
    if kept.memory_type in _EVENTS or copy.memory_type in _EVENTS:
        same.append("run_id")
    return (
        not copy.pinned
        # A passage comes and goes with its file.
        and not (is_ingested(kept) or is_ingested(copy))
        and kept.agent_trust >= copy.agent_trust
        and all(getattr(kept, name) == getattr(copy, name) for name in same)
        and audience(kept) == audience(copy)
        and subject_of(kept) == subject_of(copy)
        # A filter that finds the copy must find the one that stays.
        and copy.metadata.items() <= kept.metadata.items()
        and stated_ids(kept) >= stated_ids(copy)
        and (kept.memory_type == copy.memory_type or not copy.type_is_stated)
        and may_mean_the_same_person(kept, copy)
        and say_the_same(kept, copy)
        and not rulings.is_decided(kept, copy)
        and not copy.rulings.filter(outcome=Outcome.KEPT_BOTH, ended_at=None).exists()
    )


def may_be_merged() -> Q:
    """Of `duplicates` links: as much of `stands_in` as their ends' columns can tell."""

    def agree(name: str) -> Q:
        source, target = f"source__{name}", f"target__{name}"
        return Q(**{source: F(target)}) | Q(**{source: None, target: None})

    same = [*_SAME, "visibility", "fleet_id", "user_key", "workspace", "subject_entity_id"]
    is_event = Q(source__memory_type__in=_EVENTS) | Q(target__memory_type__in=_EVENTS)
    source, target = OuterRef("source"), OuterRef("target")
    kept_apart = rulings.standing().filter(
        Q(memory=source) | Q(memory=target, other=source), outcome=Outcome.KEPT_BOTH
    )
    nested = Q(source__metadata__contains=F("target__metadata"))
    nested |= Q(target__metadata__contains=F("source__metadata"))
    return Q(*map(agree, same), nested, ~is_event | agree("run_id"), ~Exists(kept_apart))
