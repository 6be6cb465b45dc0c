"""One pass of Forge: from recent successes to cards in the inbox."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import count

from django.utils import timezone

from audit.models import Kind
from core import jobs, setbacks
from core.actor import Actor
from core.errors import RefusedByPolicy
from governance.models import Visibility
from memory.models import Memory
from memory.writing.revising import revision
from skills import versions
from skills.forge.clustering import Cluster, clusters_of
from skills.forge.drafting import Draft, draft
from skills.forge.gates import Gate, Precedents, closed_gate, news_in
from skills.forge.naming import folder_of
from skills.forge.procedure import Accounts
from skills.forge.runs import SOUND, successful_runs
from skills.forge.shortfalls import shortfall
from skills.inbox import require_reviewer
from skills.models import Skill, SkillVersion
from skills.policy import FORGE_JOB, factory_settings, schedule_forge
from skills.staleness import check_sources
from skills.states import Move, activate

CLUSTER_JOB = "forge_cluster"

_DRAFTS_IN_A_PASS = 5
_AFTER_A_DRAFT = (None, Gate.SCAN, Gate.HASH_BINDING)


@dataclass(frozen=True)
class Result:
    cluster: Cluster
    stopped_by: Gate | None
    slug: str | None
    lacking: str | None = None

    @property
    def is_held_back(self) -> bool:
        """Whether it is a shared problem, solved more than once, that has no card."""
        cluster = self.cluster
        has_card = self.stopped_by in (None, Gate.ALREADY_PROPOSED) or (
            self.stopped_by is Gate.SCAN and self.slug
        )
        is_repeated = len(cluster.runs) + len(cluster.elsewhere) > 1
        return is_repeated and not has_card and cluster.audience.agent_id is None


def _stopped(cluster: Cluster, gate: Gate, slug: str | None = None) -> Result:
    return Result(cluster, gate, slug, shortfall(gate, cluster))


@jobs.handler(FORGE_JOB, slow=True)
def forge_if_enabled(*, actor: Actor) -> None:
    if factory_settings.current().enabled:
        forge(actor=actor)


def forge(*, actor: Actor) -> list[Result]:
    require_reviewer(actor)
    actor.require_may_add()
    results, drafted, precedents = [], 0, Precedents()
    for whole in _clusters():
        outcomes = _outcomes_of(whole)
        result: Result | None = _stopped(whole, Gate.ERROR)
        with jobs.set_aside_on_error(CLUSTER_JOB, once=min(outcomes), group=outcomes):
            result = _consider(actor, whole, precedents, may_draft=drafted < _DRAFTS_IN_A_PASS)
        if result is None:
            schedule_forge()
            continue
        results.append(result)
        if result.stopped_by in _AFTER_A_DRAFT:
            drafted += result.slug is not None
            precedents = Precedents()
        if result.stopped_by is None:
            setbacks.try_again(outcomes)
    return results


def held_back(*, actor: Actor) -> list[Result]:
    """What the gates would stop now. It drafts nothing."""
    require_reviewer(actor)
    results, precedents = [], Precedents()
    for whole in _clusters():
        earlier = precedents.versions_for(whole)
        if stopped := _at_the_gates(whole, earlier):
            results.append(stopped)
        elif Accounts(news_in(whole, earlier).runs).procedure() is None:
            results.append(_stopped(whole, Gate.STEPS))
    return [result for result in results if result.is_held_back]


@jobs.handler(CLUSTER_JOB, slow=True)
def retry_cluster(*, actor: Actor, group: list[str]) -> None:
    """By now the runs may lie in other clusters, or in none."""
    if factory_settings.current().enabled:
        for cluster in _clusters():
            if not set(group).isdisjoint(_outcomes_of(cluster)):
                _consider(actor, cluster, Precedents(), may_draft=True)


def _clusters() -> list[Cluster]:
    window = timedelta(days=factory_settings.current().forge.freshness_window_days)
    return clusters_of(successful_runs(timezone.now() - window))


def _outcomes_of(cluster: Cluster) -> list[str]:
    return [str(run.outcome.pk) for run in cluster.runs]


def _consider(
    actor: Actor, whole: Cluster, precedents: Precedents, *, may_draft: bool
) -> Result | None:
    """None if it has earned a draft, which must wait for another pass."""
    earlier = precedents.versions_for(whole)
    if stopped := _at_the_gates(whole, earlier):
        return stopped
    return _propose(actor, news_in(whole, earlier), earlier) if may_draft else None


def _at_the_gates(whole: Cluster, earlier: list[SkillVersion]) -> Result | None:
    cluster = news_in(whole, earlier)
    if (gate := closed_gate(cluster, earlier, timezone.now())) is None:
        return None
    slug = earlier[0].skill.doc_id if earlier else None
    return Result(whole, gate, slug, shortfall(gate, whole, cluster, earlier))


def _propose(actor: Actor, cluster: Cluster, earlier: list[SkillVersion]) -> Result:
    if (written := draft(cluster)) is None:
        return _stopped(cluster, Gate.STEPS)
    slug = earlier[0].skill.doc_id if earlier else _free_slug(written, cluster)
    try:
        new = _candidate(slug, cluster, written)
    except RefusedByPolicy:
        return _stopped(cluster, Gate.SCAN)

    outcomes = [run.outcome for run in cluster.runs]
    ids = [*(source.id for source in written.sources), *(outcome.pk for outcome in outcomes)]
    with revision(actor, Kind.SKILL) as pending:
        sound = Memory.objects.filter(SOUND, id__in=ids).order_by("id")
        locked = list(sound.select_for_update(no_key=True))
        # A reviewer, an agent or another pass may have been at it while the draft was written.
        as_drafted = [(version.id, version.status) for version in earlier]
        as_it_is = [(v.id, v.status) for v in Precedents().versions_for(cluster)]
        is_taken = not earlier and Skill.objects.filter(folder=new.skill.folder).exists()
        if as_it_is != as_drafted or is_taken or len(locked) < len(set(ids)):
            schedule_forge()
            return _stopped(cluster, Gate.HASH_BINDING)
        version = versions.submit(pending, versions.NewVersion(new, written.sources, outcomes))
        check_sources(pending, version, as_read=written.sources, now=locked)
        is_clean = version.status == "staged" and not version.scan["findings"]
        if is_clean and factory_settings.current().sentinel.auto_promote_clean:
            activate(pending, version, Move.APPROVE)
    return (
        _stopped(cluster, Gate.SCAN, slug)
        if version.scan["critical"]
        else Result(cluster, None, slug)
    )


def _free_slug(written: Draft, cluster: Cluster) -> str:
    name = folder_of(written.title, cluster.terms) or f"skill-{cluster.fingerprint[:8]}"
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return "forge/" + next(name for name in names if not Skill.objects.filter(folder=name).exists())


def _candidate(slug: str, cluster: Cluster, written: Draft) -> SkillVersion:
    audience = cluster.audience
    visibility = (
        Visibility.AGENT
        if audience.agent_id
        else Visibility.TEAM
        if audience.fleet_id
        else Visibility.ORG
    )
    return versions.prepare(
        slug,
        written.sources,
        source="forge",
        visibility=visibility.value,
        fleet_id=audience.fleet_id,
        agent_id=audience.agent_id,
        name=written.title,
        description=written.description,
        content=written.markdown(cluster),
        metadata={
            "domain": "general",
            "tags": written.keywords,
            "cites": [str(source.id) for source in written.sources],
        },
        forge_evidence={
            "fingerprint": cluster.fingerprint,
            "terms": cluster.terms,
            "cluster_size": len(cluster.runs),
            "distinct_agents": len(cluster.agents),
            "written_by": "llm" if written.by_llm else "local",
        },
    )
