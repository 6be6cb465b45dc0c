"""How each installation stands, judged against what is served to its agent now."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from uuid import UUID

from django.utils import timezone

from core.actor import Actor
from governance import access
from governance.installations import InstallationReply, SkillsReport
from governance.models import Agent
from skills import selectors
from skills.models import Installation, Skill, SkillVersion
from skills.presence.heartbeats import drift_between

ALIVE_FOR = timedelta(minutes=15)


def installations_of(actor: Actor, agents: Iterable[Agent]) -> dict[UUID, list[InstallationReply]]:
    """By the id of each agent, the latest first. They must be agents that the actor may see."""
    by_id, found = {agent.id: agent for agent in agents}, defaultdict(list)
    within_reach = access.users(actor, access.Action.READ).condition()
    rows = Installation.objects.filter(within_reach, agent__in=by_id).order_by("-last_seen_at")
    judge, alive_since = _Judge(actor), timezone.now() - ALIVE_FOR
    for row in rows:
        report = judge.report(by_id[row.agent_id], row)
        reply = InstallationReply(
            client=row.client_name,
            version=row.client_version,
            host=row.host_name,
            last_seen_at=row.last_seen_at,
            alive=row.last_seen_at > alive_since,
            skills_behind=report and report.behind,
            # The agent may be served skills whose very names this reader may not see.
            skills=report if actor.is_tenant_admin else None,
        )
        found[row.agent_id].append(reply)
    return found


class _Judge:
    """It reads the tenant's skills once, however many agents there are."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._served: dict[str | None, list[SkillVersion]] = {}

    @cached_property
    def _slugs(self) -> dict[str, str]:
        return {str(id): slug for id, slug in Skill.objects.values_list("id", "doc_id")}

    def _served_to(self, agent: Agent, fleet_id: str | None) -> dict[str, str]:
        if fleet_id not in self._served:
            versions = selectors.for_fleet(selectors.served_to_anyone(), fleet_id)
            columns = ("skill_id", "content_hash", "visibility", "fleet_id", "agent_id")
            self._served[fleet_id] = list(versions.only(*columns))
        grants = access.grants(replace(self._actor, agent=agent.identity), access.Action.BROWSE)
        return {
            str(version.skill_id): version.content_hash
            for version in self._served[fleet_id]
            if any(grant.covers(version) for grant in grants)
        }

    def report(self, agent: Agent, installation: Installation) -> SkillsReport | None:
        if (copies := installation.skills) is None:
            return None
        drift = drift_between(copies, self._served_to(agent, installation.fleet_id))
        erased = sum(id not in self._slugs for id in drift.withdrawn)
        return SkillsReport(
            current=len(copies) - len(drift.out_of_date) - len(drift.withdrawn),
            out_of_date=self._named(drift.out_of_date),
            missing=self._named(drift.missing),
            withdrawn=self._named(drift.withdrawn),
            unknown=installation.unknown_skills + erased,
        )

    def _named(self, ids: list[str]) -> list[str]:
        return sorted(self._slugs[id] for id in ids if id in self._slugs)
