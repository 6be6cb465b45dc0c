"""A skill goes back to the inbox when what it rests on gives way, or its outcomes turn bad."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Q

from audit.changes.lifts import lift
from memory.models import LIVE_STATUSES, Memory, MemoryState, Outcome
from memory.writing.deriving import SOURCES, as_it_was
from memory.writing.judging import WIDTH
from memory.writing.revising import Revision, Touched
from skills.models import LIVE, OutcomeType, SkillVersion, Status
from skills.policy import factory_settings
from skills.states import Move, may_move, move

_TIDIED = (Outcome.MERGED, Outcome.CONSOLIDATED)


def go_stale(pending: Revision, version: SkillVersion, reason: str, **why: Any) -> None:
    if may_move(version, Move.GO_STALE):
        move(pending, version, Move.GO_STALE, reason=reason, **why)


def follow(pending: Revision, touched: Touched) -> None:
    """It is stale while any source is worse off than when it was made or approved."""
    memories, live = touched.get("memory", ()), SkillVersion.objects.filter(status__in=LIVE)
    ids = set(touched.get("skill", ()))
    for evidence in (
        "sources__id__among",
        "sources__rulings__other__among",
        "outcomes__memory__among",
    ):
        ids.update(live.filter(**{evidence: memories}).values_list("id", flat=True))
    for version in live.filter(id__among=ids).order_by("id"):
        reason = _what_gave_way(version)
        own = [
            effect for effect in pending.standing(version, ["status"]) if effect.cause == SOURCES
        ]
        if own and (reason is None or version.status != Status.STALE):
            lift(pending, own, "revive", held=[version], follows=True)
        if reason:
            go_stale(pending, version, reason, cause=SOURCES, follows=True)


def _what_gave_way(version: SkillVersion) -> str | None:
    since = version.approved_at or version.created_at
    withdrawn = Memory.objects.filter(withdrawn_by__created_at__gt=since)
    rests_on = Q(skill_versions=version) | Q(outcome__skill_versions=version)
    if memory := withdrawn.filter(rests_on).first():
        return f"Its source {memory.id} was rolled back."
    sources = list(version.sources.order_by("id"))
    for memory in sources:
        tidied = memory.rulings.filter(outcome__in=_TIDIED, ended_at=None).first()
        if tidied is not None and memory.deleted_at is None and tidied.other not in sources:
            # Another memory now says the same, and is watched in its place.
            sources.append(tidied.other)
        then = as_it_was(memory, since)
        if befell := _what_befell(memory, then, is_tidied=tidied is not None):
            return f"Its source {memory.id} {befell}."
    return None


def _what_befell(memory: Memory, then: MemoryState, *, is_tidied: bool = False) -> str | None:
    is_out = memory.status not in LIVE_STATUSES and memory.status != then.status
    if is_out and not (is_tidied and memory.status == "archived"):
        return "was superseded" if memory.status == "outdated" else f"is {memory.status}"
    if memory.user_key is not None:
        return "belongs to an end user"
    if memory.hold and memory.hold["since_version"] > then.version:
        return "is held for review"
    if WIDTH[memory.visibility] < WIDTH[then.visibility]:
        return "has fewer readers"
    return "was rewritten" if memory.statement_digest != then.statement_digest else None


def check_sources(
    pending: Revision, version: SkillVersion, *, as_read: Collection[Memory], now: Iterable[Memory]
) -> None:
    """For what befell a new version's sources while it was being made."""
    current = {memory.id: memory for memory in now}
    for source in as_read:
        befell = _what_befell(current[source.id], source) if source.id in current else "is gone"
        if befell:
            go_stale(pending, version, f"Its source {source.id} {befell}.")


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
