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
from skills.forge.runs import SOUND, successful_runs
from skills.format.markdown import folder_name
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
        result: Result | None = Result(whole, Gate.ERROR, None)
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
    cluster = news_in(whole, earlier)
    if gate := closed_gate(cluster, earlier, timezone.now()):
        return Result(whole, gate, earlier[0].skill.doc_id if earlier else None)
    return _propose(actor, cluster, earlier) if may_draft else None


def _propose(actor: Actor, cluster: Cluster, earlier: list[SkillVersion]) -> Result:
    written = draft(cluster)
    slug = earlier[0].skill.doc_id if earlier else _free_slug(written, cluster)
    try:
        new = _candidate(slug, cluster, written)
    except RefusedByPolicy:
        return Result(cluster, Gate.SCAN, None)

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
            return Result(cluster, Gate.HASH_BINDING, None)
        version = versions.submit(pending, versions.NewVersion(new, written.sources, outcomes))
        check_sources(pending, version, as_read=written.sources, now=locked)
        is_clean = version.status == "staged" and not version.scan["findings"]
        if is_clean and factory_settings.current().sentinel.auto_promote_clean:
            activate(pending, version, Move.APPROVE)
    return Result(cluster, Gate.SCAN if version.scan["critical"] else None, slug)


def _free_slug(written: Draft, cluster: Cluster) -> str:
    words = written.prose.title if written.by_llm else " ".join(written.keywords[:5])
    name = folder_name(words[:58]) or f"skill-{cluster.fingerprint[:8]}"
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return "forge/" + next(name for name in names if not Skill.objects.filter(folder=name).exists())


def _candidate(slug: str, cluster: Cluster, written: Draft) -> SkillVersion:
    audience, limit = cluster.audience, factory_settings.current().description_max_bytes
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
        name=written.prose.title,
        description=written.prose.description.encode()[:limit].decode(errors="ignore"),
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
