"""A skill goes back to the inbox when what it rests on gives way, or its outcomes turn bad."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Q

from memory.models import LIVE_STATUSES, Memory, Outcome
from memory.writing import revising
from memory.writing.judging import WIDTH
from memory.writing.revising import Revision
from skills.models import LIVE, OutcomeType, SkillVersion
from skills.policy import factory_settings
from skills.states import Move, lock_skills, may_move, move

_STANDING = ("content", "status", "visibility", "hold", "withdrawn_by_id")
_TIDIED = (Outcome.MERGED, Outcome.CONSOLIDATED)


def _what_befell(memory: Memory, before: dict[str, Any]) -> str | None:
    was = {name: getattr(memory, name) for name in _STANDING} | before
    if memory.withdrawn_by_id and not was["withdrawn_by_id"]:
        return "was rolled back"
    if memory.status not in LIVE_STATUSES and memory.status != was["status"]:
        return "was superseded" if memory.status == "outdated" else f"is {memory.status}"
    if memory.hold and not was["hold"]:
        return "is held for review"
    if WIDTH[memory.visibility] < WIDTH[was["visibility"]]:
        return "has fewer readers"
    return "was rewritten" if memory.content != was["content"] else None


def go_stale(pending: Revision, version: SkillVersion, reason: str) -> None:
    if may_move(version, Move.GO_STALE):
        move(pending, version, Move.GO_STALE, reason=reason)


def _follow_sources(pending: Revision) -> None:
    live = SkillVersion.objects.filter(status__in=LIVE)
    rests_on = Q(skill_versions__in=live) | Q(
        outcome__skill_versions__in=live, withdrawn_by__isnull=False
    )
    for memory in Memory.objects.filter(rests_on, id__in=pending.shaken).distinct():
        tidied = memory.rulings.filter(outcome__in=_TIDIED, created_at__gte=pending.now).first()
        if tidied is not None:
            # Another memory now says the same, and is watched in its place.
            for version in live.filter(sources=memory):
                version.sources.add(tidied.other)
        elif befell := _what_befell(memory, pending.shaken[memory.id]):
            lock_skills()
            for version in live.filter(Q(sources=memory) | Q(outcomes=memory.id)).distinct():
                go_stale(pending, version, f"Its source {memory.id} {befell}.")


revising.DEPENDANTS.append(_follow_sources)


def check_sources(
    pending: Revision, version: SkillVersion, *, as_read: Collection[Memory], now: Iterable[Memory]
) -> None:
    """For what befell a new version's sources while it was being made."""
    current = {memory.id: memory for memory in now}
    for source in as_read:
        before = {name: getattr(source, name) for name in _STANDING}
        befell = _what_befell(current[source.id], before) if source.id in current else "is gone"
        if befell:
            go_stale(pending, version, f"Its source {source.id} {befell}.")


def check_restored(pending: Revision, version: SkillVersion) -> None:
    """Nothing watches the sources of a deprecated version."""
    sound = Q(
        status__in=LIVE_STATUSES,
        withdrawn_by=None,
        hold__isnull=True,
        updated_at__lte=version.approved_at or version.created_at,
    )
    if changed := version.sources.exclude(sound).first():
        go_stale(pending, version, f"Its source {changed.id} has changed.")


def check_outcomes(pending: Revision, version: SkillVersion) -> None:
    """Each agent has one voice, its latest since the approval."""
    factory = factory_settings.current()
    # With the factory off there is no inbox, so two agents could take a skill away for good.
    if not factory.enabled or version.approved_at is None:
        return
    uses = version.uses.filter(withdrawn_by=None, outcome__created_at__gte=version.approved_at)
    latest = uses.order_by("outcome__agent_id", "-id").distinct("outcome__agent_id")
    voices = Counter(latest.values_list("outcome__outcome_type", flat=True))
    failing, succeeding = voices[OutcomeType.FAILURE], voices[OutcomeType.SUCCESS]
    if failing >= factory.stale_after_failing_agents and failing > succeeding:
        go_stale(pending, version, f"It failed for {failing} agents, and worked for {succeeding}.")
