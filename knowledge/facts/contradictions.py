"""Finds the facts that a memory changes, or that change it, and marks or retires them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Expression, Q

from audit.models import Kind
from core import jobs
from core.actor import Actor
from governance import consulting
from knowledge.facts import masked_pairs, personal_changes, rulings
from knowledge.facts.claims import rivalry
from knowledge.facts.comparison import Finding, Verdict, compare, is_personal
from knowledge.facts.comparison.verdict import compare_ahead, differ_only_in_subject
from knowledge.facts.eligibility import (
    ASSERTED,
    differ_in_subject,
    event_time,
    have_one_user,
    in_reach,
    is_distilled,
    is_ingested,
    is_sound,
    statement_in,
    subject_of,
)
from knowledge.facts.levels import level_of
from knowledge.facts.neighbours import BY_MEANING
from knowledge.facts.rulings import Grounds
from memory.models import Judge, Memory, Outcome, Ruling, Status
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

_RECORD = (
    "order|ticket|invoice|booking|reservation|account|case|claim|customer|client|patient|payment"
    "|refund|delivery|parcel|appointment"
)
_UNNAMED_RECORD = re.compile(rf"\b(?i:the|this|their) (?:{_RECORD})\b(?! [#\dA-Z])")
_NUMBERED_RECORD = re.compile(rf"\b(?i:({_RECORD})) #?((?:[A-Z]+-?)?\d[\w-]*)")

TOLD_BY_PREDICATE = "They give one subject's predicate two values."

Pair = tuple[Memory, Memory]


@dataclass(frozen=True)
class Case:
    older: Memory
    later: Memory
    finding: Finding


def true_after(moment: datetime | Expression) -> Q:
    """A fact that arrives late has its place among those that are history by now."""
    return Q(status__in=ASSERTED) | Q(status=Status.OUTDATED, ts_valid_end__gt=moment)


def examine(closest: Iterable[Pair], others: Iterable[Pair]) -> list[Case]:
    """Takes no lock, since a model may be asked. Only the closest are compared thoroughly."""
    if upkeep_settings.current().contradictions == "off":
        return []
    pairs = dict.fromkeys(map(_in_order, others), False)
    pairs |= dict.fromkeys(map(_in_order, closest), True)
    pairs = {pair: pairs[pair] for pair in pairs if _overlap(*pair) and _may_clash(*pair)}
    compare_ahead(
        (older.content, later.content)
        for (older, later), thorough in pairs.items()
        if thorough and not later.predicate and may_mean_the_same_person(older, later)
    )
    return [
        Case(older, later, finding)
        for (older, later), thorough in pairs.items()
        if (finding := _finding(older, later, thorough=thorough))
    ]


def are_of_two_things(one: Memory, other: Memory) -> bool:
    """For two notes of one template. It spares most such pairs the cost of being weighed."""
    if upkeep_settings.current().contradictions == "off" or _fill_one_slot(one, other):
        return False
    older, later = _in_order((one, other))
    return _are_of_two_records(older, later) or differ_only_in_subject(older.content, later.content)


def _in_order(pair: Pair) -> Pair:
    older, later = sorted(pair, key=lambda memory: (event_time(memory), memory.id))
    return older, later


def weigh(older: Memory, later: Memory, *, thorough: bool = True) -> Finding | None:
    """None where the two are not about the same thing, whatever their words."""
    return _finding(older, later, thorough=thorough) if _may_clash(older, later) else None


def _may_clash(older: Memory, later: Memory) -> bool:
    return (
        in_reach(older, of=later)
        and have_one_user(older, later)
        and not differ_in_subject(older, later)
        # Which of two files was read first says nothing, and a new version says what it replaces.
        and not (is_ingested(older) and is_ingested(later))
        # It tells old words anew, and is no news.
        and not is_distilled(later)
    )


def _finding(older: Memory, later: Memory, *, thorough: bool) -> Finding | None:
    if later.predicate and hasattr(older, "claim") and hasattr(later, "claim"):
        return rivalry.weigh(older.claim, later.claim)
    if not may_mean_the_same_person(older, later):
        return None
    if masked_pairs.may_be_about_two(older, later) or _are_of_two_records(older, later):
        return None
    if _fill_one_slot(older, later) and _SINGLE_VALUED.search(later.predicate or ""):
        values = masked_pairs.readable(older, later, "object_value")
        if folded(values.older) != folded(values.later):
            verdict = Verdict.REPLACES if values.is_sure else Verdict.SUSPECT
            return Finding(verdict, 0.9, TOLD_BY_PREDICATE)
    if older.predicate and later.predicate and folded(older.predicate) != folded(later.predicate):
        return None
    finding = _by_their_words(older, later, thorough=thorough)
    if finding and _may_be_of_two_records(older, later):
        return replace(finding, verdict=Verdict.SUSPECT)
    return finding


def _by_their_words(older: Memory, later: Memory, *, thorough: bool) -> Finding | None:
    texts = masked_pairs.readable(older, later)
    old, new = statement_in(older, texts.older), statement_in(later, texts.later)
    is_of_a_person = older.user_key or (is_personal(old) and is_personal(new))
    if is_of_a_person and (found := personal_changes.weigh(old, new, thorough=thorough)):
        return found
    found = compare(old, new, thorough=thorough)
    if found and masked_pairs.may_differ(older, later):
        # A reader may see two texts that are the same.
        found = replace(found, reason=f"{found.reason} Their masked values may differ.")
    return replace(found, verdict=Verdict.SUSPECT) if found and not texts.is_sure else found


def _are_of_two_records(older: Memory, later: Memory) -> bool:
    old, new = (
        {(noun.lower(), number) for noun, number in _NUMBERED_RECORD.findall(memory.content)}
        for memory in (older, later)
    )
    return old.isdisjoint(new) and not dict(old).keys().isdisjoint(dict(new))


def _may_be_of_two_records(older: Memory, later: Memory) -> bool:
    """In another run, "I" and "the order" may be another person and another order."""
    if older.user_key or None in (older.run_id, later.run_id) or older.run_id == later.run_id:
        return False
    return is_personal(later.content) or bool(_UNNAMED_RECORD.search(later.content))


def _fill_one_slot(older: Memory, later: Memory) -> bool:
    """Their subjects do not differ, though after a merge their ids may."""
    old, new = ((m.subject_entity_id, m.predicate, m.object_value) for m in (older, later))
    return all(old + new) and old[1] == new[1]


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
        and not rulings.is_decided(older, later, for_good=True)
    )


def _rule(pending: Revision, older: Memory, later: Memory, finding: Finding) -> Ruling | None:
    if later.ts_valid_start and later.ts_valid_start > pending.now:
        # Until then the older fact is the true one.
        once = f"{later.id} {later.ts_valid_start}"
        jobs.enqueue(SETTLE_JOB, ids=[str(later.id)], run_after=later.ts_valid_start, once=once)
        return None
    judge = Judge.MODEL if finding.used_model else Judge.RULES
    outcome, why = level_of(older, later, finding)
    grounds = Grounds(judge, " ".join(filter(None, [finding.reason, why])), finding.confidence)
    if outcome == Outcome.REPLACED:
        return rulings.replace(pending, older, later, grounds)
    if outcome is None or Status.OUTDATED in (older.status, later.status):
        return None
    if outcome == Outcome.CONFLICT:
        return rulings.flag(pending, older, later, grounds)
    mark = rulings.mark(pending, older, later, grounds)
    # An LLM would see two placeholders, and take them for one value.
    is_plain = why is None and not masked_pairs.may_differ(older, later)
    if mark and is_plain and consulting.tiers() is not None:
        jobs.enqueue(ARBITRATE_JOB, ruling_id=str(mark.id))
    return mark
