"""Whether a cluster has earned a draft, given what Forge has proposed before."""

from collections import defaultdict
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from skills.forge.clustering import Cluster
from skills.models import SkillVersion, Status
from skills.policy import factory_settings

_SAME_TERMS = 0.4


class Gate(StrEnum):
    """Freshness is one more: a run that is too old is never read."""

    VOLUME = "volume"
    DIVERSITY = "diversity"
    STEPS = "steps"
    POISON = "poison"
    SCAN = "scan"
    HASH_BINDING = "hash_binding"
    ALREADY_PROPOSED = "already_proposed"
    ERROR = "error"


class Precedents:
    """The skills that Forge has drafted."""

    def __init__(self) -> None:
        drafted = SkillVersion.objects.filter(forge_evidence__isnull=False)
        self._drafts = list(
            drafted.only("skill", "forge_evidence", "fleet_id", "agent_id").order_by("-id")
        )
        self._outcomes: defaultdict[UUID, set[UUID]] = defaultdict(set)
        for skill_id, outcome_id in drafted.values_list("skill", "outcomes"):
            self._outcomes[skill_id].add(outcome_id)

    def versions_for(self, cluster: Cluster) -> list[SkillVersion]:
        """Of the skill for the same problem, oldest first. New runs shift a cluster's terms."""
        outcomes, terms = {run.outcome.pk for run in cluster.runs}, set(cluster.terms)
        for draft in self._drafts:
            theirs = set((draft.forge_evidence or {})["terms"])
            reaches = draft.fleet_id in (None, cluster.audience.fleet_id)
            reaches &= draft.agent_id in (None, cluster.audience.agent_id)
            is_alike = len(terms & theirs) >= _SAME_TERMS * len(terms | theirs)
            if reaches and (is_alike or outcomes & self._outcomes[draft.skill_id]):
                return history_of(draft.skill_id)
        return []


def history_of(skill_id: UUID) -> list[SkillVersion]:
    versions = SkillVersion.objects.filter(skill=skill_id).select_related("skill")
    return list(versions.defer("content", "files", "diff").order_by("number"))


def news_in(cluster: Cluster, earlier: list[SkillVersion]) -> Cluster:
    """Runs from before a skill went stale or was deleted do not speak for a new one."""
    if not earlier or earlier[-1].status not in (Status.STALE, Status.DEPRECATED):
        return cluster
    return Cluster([run for run in cluster.runs if run.outcome.created_at > earlier[-1].updated_at])


def closed_gate(cluster: Cluster, earlier: list[SkillVersion], now: datetime) -> Gate | None:
    limits = factory_settings.current().forge
    if any(version.quiet_until and version.quiet_until > now for version in earlier):
        return Gate.POISON
    if any(v.status in (Status.STAGED, Status.ACTIVE, Status.QUARANTINED) for v in earlier):
        return Gate.ALREADY_PROPOSED
    if len(cluster.runs) < limits.min_cluster_size:
        return Gate.VOLUME
    if len(cluster.agents) < limits.min_distinct_agents:
        return Gate.DIVERSITY
    return None
