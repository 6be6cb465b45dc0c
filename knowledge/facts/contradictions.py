"""Finds the facts that a memory changes, or that change it, and retires or flags them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from audit.models import Kind
from core import jobs
from core.actor import Actor, Trust
from governance import consulting
from knowledge.facts import personal_changes, rulings
from knowledge.facts.claims import rivalry
from knowledge.facts.comparison import Finding, Verdict, compare, is_personal, says_the_same
from knowledge.facts.eligibility import (
    ASSERTED,
    are_both_masked,
    differ_in_subject,
    event_time,
    have_one_user,
    in_reach,
    is_as_wide,
    is_distilled,
    is_self_stated,
    is_sound,
    statement_in,
    subject_of,
)
from knowledge.facts.neighbours import BY_MEANING
from knowledge.facts.rulings import Grounds
from memory import usage
from memory.models import EVENT_TIME, Evidence, Judge, Memory, Outcome, Relation, Ruling, Status
from memory.policy import SETTLE_JOB, enqueue_settling, upkeep_settings
from memory.writing.revising import Revision, revision
from memory.writing.schemas import folded

ARBITRATE_JOB = "arbitrate_conflict"

# Of any other predicate, such as "uses" or "likes", several values can hold.
_SINGLE_VALUED = re.compile(
    r"(?i)(?:^|[ _])(?:status|state|version|owner|owned|assignee|assigned|manager|managed|lead"
    r"|reports|lives|located|location|based|price|cost|deadline|due|date|timeout|limit|port|size"
    r"|count|address|title|priority|plan|tier|region|current)(?:$|[ _])"
)

Pair = tuple[Memory, Memory]


@dataclass(frozen=True)
class Case:
    older: Memory
    later: Memory
    finding: Finding


def true_after(memory: Memory) -> Q:
    """A fact that arrives late has its place among those that are history by now."""
    return Q(status__in=ASSERTED) | Q(status=Status.OUTDATED, ts_valid_end__gt=event_time(memory))


def examine(closest: Iterable[Pair], others: Iterable[Pair]) -> list[Case]:
    """Takes no lock, since a model may be asked. Only the closest are compared thoroughly."""
    if upkeep_settings.current().contradictions == "off":
        return []
    pairs = dict.fromkeys(map(_in_order, others), False)
    pairs |= dict.fromkeys(map(_in_order, closest), True)
    return [
        Case(older, later, finding)
        for (older, later), thorough in pairs.items()
        if _overlap(older, later)
        and (finding := weigh(older, later, thorough=thorough))
        and finding.verdict in (Verdict.REPLACES, Verdict.UNCLEAR)
    ]


def _in_order(pair: Pair) -> Pair:
    older, later = sorted(pair, key=lambda memory: (event_time(memory), memory.id))
    return older, later


def weigh(older: Memory, later: Memory, *, thorough: bool = True) -> Finding | None:
    """None where the two are not about the same thing, whatever their words."""
    if not (in_reach(older, of=later) and have_one_user(older, later)):
        return None
    if differ_in_subject(older, later):
        return None
    if is_distilled(later):
        # It tells old words anew, and is no news.
        return None
    if later.predicate and hasattr(older, "claim") and hasattr(later, "claim"):
        return rivalry.weigh(older.claim, later.claim)
    if not may_mean_the_same_person(older, later):
        return None
    if is_self_stated(older) or is_self_stated(later):
        # Where it is not certain both stand, since no reviewer could know which is true.
        return personal_changes.weigh(statement_in(older), statement_in(later))
    if are_both_masked(older, later):
        return None
    is_of_the_user = is_personal(older.content) and is_personal(later.content)
    if is_of_the_user and (found := personal_changes.weigh(older.content, later.content)):
        return found
    if older.predicate and later.predicate and folded(older.predicate) != folded(later.predicate):
        return None
    finding = compare(older.content, later.content, thorough=thorough)
    if finding.verdict is Verdict.COMPATIBLE and _fill_one_slot(older, later):
        reason = "They give one subject's predicate two values."
        is_single = _SINGLE_VALUED.search(later.predicate or "")
        return Finding(Verdict.REPLACES, 0.9, reason, used_model=False) if is_single else finding
    return finding


def _fill_one_slot(older: Memory, later: Memory) -> bool:
    """Their subjects do not differ, though after a merge their ids may."""
    old, new = ((m.subject_entity_id, m.predicate, m.object_value) for m in (older, later))
    return all(old + new) and old[1] == new[1] and folded(str(old[2])) != folded(str(new[2]))


def may_mean_the_same_person(one: Memory, other: Memory) -> bool:
    """Each agent has its own "I", and its own "the user" unless the memory names one."""
    if one.user_key is not None:
        return have_one_user(one, other) and not differ_in_subject(one, other)
    if not is_personal(one.content) and not is_personal(other.content):
        return True
    named = subject_of(one)
    names_a_user = any(key.lower().startswith(("user", "speaker")) for key in named)
    return named == subject_of(other) and (one.agent_id == other.agent_id or names_a_user)


def _overlap(older: Memory, later: Memory) -> bool:
    is_for_a_time = later.status in ASSERTED and later.ts_valid_end is not None
    ended_before = older.ts_valid_end and older.ts_valid_end <= event_time(later)
    return not is_for_a_time and not ended_before


def rule_on(actor: Actor, cases: list[Case]) -> None:
    if not cases:
        return
    # Earliest successor first, so that each fact ends where the next one began.
    cases = sorted(cases, key=lambda case: (event_time(case.later), case.later.id, case.older.id))
    has_retired = False
    for case in cases:
        # Each is a change of its own, to be undone by itself.
        with revision(actor, Kind.RULING) as pending:
            locked = rulings.lock([case.older.id, case.later.id])
            older, later = locked.get(case.older.id), locked.get(case.later.id)
            if older is None or later is None or not _is_open(case, older, later):
                continue
            ruling = _rule(pending, older, later, case.finding)
            if not has_retired and ruling is not None and ruling.outcome == Outcome.REPLACED:
                has_retired = True
                # More copies of the old fact may lie behind those that filled a shortlist.
                clashes = Counter(case.later.id for case in cases)
                enqueue_settling([id for id, n in clashes.items() if n >= BY_MEANING // 2])


def _is_open(case: Case, older: Memory, later: Memory) -> bool:
    """Whether nothing has overtaken the finding since it was made."""
    return (
        rulings.words_of(older, later) == rulings.words_of(case.older, case.later)
        and all(is_sound(m) and m.status in (*ASSERTED, Status.OUTDATED) for m in (older, later))
        and (older.status in ASSERTED or older.ts_valid_end is not None)
        and in_reach(older, of=later)
        and _overlap(older, later)
        and not rulings.is_decided(older, later)
    )


def _rule(pending: Revision, older: Memory, later: Memory, finding: Finding) -> Ruling | None:
    if later.ts_valid_start and later.ts_valid_start > pending.now:
        # Until then the older fact is the true one.
        once = f"{later.id} {later.ts_valid_start}"
        jobs.enqueue(SETTLE_JOB, ids=[str(later.id)], run_after=later.ts_valid_start, once=once)
        return None
    judge = Judge.MODEL if finding.used_model else Judge.RULES
    objection = objection_to_replacing(older, later)
    reason = " ".join(filter(None, [finding.reason, objection]))
    grounds = Grounds(judge, reason, finding.confidence)
    if finding.verdict is Verdict.REPLACES and objection is None:
        return rulings.replace(pending, older, later, grounds)
    if Status.OUTDATED in (older.status, later.status):
        return None
    conflict = rulings.flag(pending, older, later, grounds)
    if objection is None and consulting.tiers() is not None:
        jobs.enqueue(ARBITRATE_JOB, ruling_id=str(conflict.id))
    return conflict


def objection_to_replacing(older: Memory, later: Memory) -> str | None:
    """Why a person must decide, however plain the change is."""
    if _trust_in(later) < _trust_in(older):
        return "The later one has less trust."
    if not is_as_wide(later, older):
        return "Not all readers of the earlier one may read the later."
    if older.pinned:
        return "The earlier one is pinned."
    if _have_no_order(older, later):
        return "Nothing shows which of them came later."
    if _was_said_again(older, after=event_time(later)):
        return "The earlier one has been said again since."
    if _is_echo(later, replaced_by=older):
        return "The later one repeats an outdated memory that its author had just recalled."
    if hasattr(older, "claim") and rivalry.is_weaker(later.claim, than=older.claim):
        return "A user said the earlier one, and none has said the later."
    if upkeep_settings.current().contradictions == "flag":
        return "This tenant leaves every change of fact to a person."
    return None


def _trust_in(memory: Memory) -> int:
    return Trust.ADMIN if memory.corrected else memory.agent_trust


def _have_no_order(older: Memory, later: Memory) -> bool:
    if older.ts_valid_start or later.ts_valid_start:
        return older.ts_valid_start == later.ts_valid_start
    # The order of one document's sentences says nothing of time.
    origin = (older.run_id, older.source_uri)
    return all(origin) and origin == (later.run_id, later.source_uri)


def _was_said_again(memory: Memory, *, after: datetime) -> bool:
    merged = rulings.standing().filter(other=memory, outcome=Outcome.MERGED)
    cited = Evidence.objects.filter(claim=memory.id, is_echo=False, withdrawn_by=None)
    # A claim's first source is its own telling, which may date it back.
    repeats = [
        *merged.values_list("memory", flat=True)[:100],
        *cited.order_by("id").values_list("source", flat=True)[1:100],
    ]
    later = Memory.objects.alias(at=EVENT_TIME).filter(id__in=repeats, at__gt=after)
    return bool(repeats) and later.exists()


def _is_echo(memory: Memory, *, replaced_by: Memory) -> bool:
    if memory.agent_id == replaced_by.agent_id:
        return False
    links = replaced_by.links_out.filter(relation=Relation.SUPERSEDES, retracted_at=None)
    earlier = [link.target for link in links.select_related("target")[:BY_MEANING]]
    repeated = [old.id for old in earlier if says_the_same(old.content, memory.content)]
    return bool(usage.recalled(memory.agent_id, repeated, before=memory.created_at))
