"""The focuses `failures`, `patterns` and `discover`, which look for memories that are alike."""

import re
from collections.abc import Iterator, Sequence

from django.db.models import Q

from knowledge.insights.findings import Finding, authors, listed, period, quote, quotes, support
from knowledge.insights.groups import SAME_MATTER, SAME_SUBJECT, groups_of, subject_of
from knowledge.insights.sample import Sample
from knowledge.insights.signs_of_age import EVENTS
from memory.models import Memory, MemoryType

_FEWEST_IN_A_PATTERN = 3
_SETBACKS = (MemoryType.INCIDENT, MemoryType.BLOCKED)
# Python and PostgreSQL both read this, and write a word's edge in different ways.
_WENT_WRONG = "failed|crashed|timed out|went down|broke|outage|aborted|ran out of"
_SAYS_SO = re.compile(rf"\b(?:{_WENT_WRONG})\b", re.IGNORECASE)
_DENIED = re.compile(
    r"\b(?:(?:no|not|never|nothing|zero|0) (?:\w+ ){0,2}|none (?:\w+ ){0,5})$", re.IGNORECASE
)
# A failure that nobody gave a type is stored as a fact.
_MAY_TELL = (MemoryType.FACT, MemoryType.EPISODE, MemoryType.ACTION, MemoryType.TOOL_CALL)


def has_succeeded(memory: Memory) -> bool:
    return _reported(memory) == "success"


def has_failed(memory: Memory) -> bool:
    if memory.memory_type in _MAY_TELL:
        text = memory.content
        starts = (cue.start() for cue in _SAYS_SO.finditer(text))
        return any(not _DENIED.search(text[max(start - 80, 0) : start]) for start in starts)
    return memory.memory_type in _SETBACKS or _reported(memory) in ("failure", "partial")


def _reported(memory: Memory) -> object:
    return memory.metadata.get("outcome_type") if memory.memory_type == MemoryType.OUTCOME else None


def failures(sample: Sample) -> Iterator[Finding]:
    typed = Q(memory_type__in=[*_SETBACKS, MemoryType.OUTCOME])
    worded = Q(memory_type__in=_MAY_TELL, content__iregex=rf"\y({_WENT_WRONG})\y")
    succeeded = Q(memory_type=MemoryType.OUTCOME, metadata__contains={"outcome_type": "success"})
    # Read apart, or a run of successes would crowd the failures out.
    setbacks = list(filter(has_failed, sample.recent(typed | worded, ~succeeded)))
    for group in groups_of(setbacks, SAME_MATTER):
        yield _failure(group) if len(group) == 1 else _repeated_failure(group)


def _failure(group: Sequence[Memory]) -> Finding:
    (failure,) = group
    return Finding(
        headline=f"A failure: {failure.title}",
        what_happened=f"{failure.agent_id} reported {period(group)}: {quote(failure)}.",
        why_it_matters="Until its cause is known, it can happen again.",
        recommended_action="Write down the cause, and link it with caused_by.",
        confidence=support(group),
        sources=group,
    )


def _repeated_failure(group: Sequence[Memory]) -> Finding:
    return Finding(
        headline=f"Failed {len(group)} times: {subject_of(group)}",
        what_happened=f"{listed(authors(group))} reported {period(group)}: {quotes(group)}.",
        why_it_matters="Failures that are alike are likely to have one cause.",
        recommended_action="Find the cause before trying the same way again, and store the fix.",
        confidence=support(group),
        sources=group,
    )


def patterns(sample: Sample) -> Iterator[Finding]:
    for group in groups_of(_first_hand(sample), SAME_MATTER):
        if len(group) < _FEWEST_IN_A_PATTERN:
            break
        label, matters, action = _reading_of(group)
        yield Finding(
            headline=f"{label} {len(group)} times: {subject_of(group)}",
            what_happened=f"{listed(authors(group))} wrote {period(group)}: {quotes(group)}.",
            why_it_matters=matters,
            recommended_action=action,
            confidence=support(group),
            sources=group,
        )


def _reading_of(group: Sequence[Memory]) -> tuple[str, str, str]:
    if all(map(has_succeeded, group)):
        return "Worked", "Others could do the same.", "Write it down as a procedure or a skill."
    if all(map(has_failed, group)):
        return "Failed", "It is likely to fail again.", "Find the cause, and store the fix."
    if all(memory.memory_type in EVENTS for memory in group):
        return "Happened", "Work that recurs can be prepared for.", "Automate it, or prevent it."
    return "Came up", "Notes on one matter compete in searches.", "Sum them up in one memory."


def discover(sample: Sample) -> Iterator[Finding]:
    memories = _first_hand(sample)
    has_company = len(authors(memories)) > 1
    for group in groups_of(memories, SAME_SUBJECT):
        names = authors(group)
        if len(names) > 1:
            headline = f"{len(names)} agents know about"
            matters = "Each may be finding out what another already knows."
            action = "Have each read the others' memories, and link those that belong together."
        elif len(group) < _FEWEST_IN_A_PATTERN:
            continue
        elif has_company:
            headline = f"{names[0]} alone has written about"
            matters = "No other agent's recent memories confirm it."
            action = "Have another agent check it."
        else:
            headline = f"{len(group)} memories are about"
            matters = "Together they may say more than each does alone."
            action = "Read them side by side, and store what follows from them."
        yield Finding(
            headline=f"{headline}: {subject_of(group)}",
            what_happened=f"{listed(names)} wrote {period(group)}: {quotes(group)}.",
            why_it_matters=matters,
            recommended_action=action,
            # A shared subject is a weaker tie than a shared matter.
            confidence=round(support(group) - 0.1, 2),
            sources=group,
        )


def _first_hand(sample: Sample) -> list[Memory]:
    """A rule repeats the failures that it was drawn from."""
    return sample.recent(~Q(memory_type=MemoryType.RULE))
