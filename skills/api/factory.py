from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Output
from skills.forge.forging import Result, forge
from skills.forge.gates import Gate


class ClusterReply(Output):
    terms: list[str]
    runs: int
    agents: int
    stopped_by: Gate | None
    """Null if it has just been proposed."""
    slug: str | None
    lacking: str | None
    """What it would take to pass that gate, in words."""


class ForgeReply(Output):
    clusters: list[ClusterReply]


def _cluster(result: Result) -> ClusterReply:
    cluster = result.cluster
    return ClusterReply(
        terms=cluster.terms,
        runs=len(cluster.runs),
        agents=len(cluster.agents),
        stopped_by=result.stopped_by,
        slug=result.slug,
        lacking=result.lacking,
    )


class ForgeView(APIView):
    @endpoint("run_forge")
    def post(self, actor: Actor) -> ForgeReply:
        """Draft skills now from agents' successful runs, and say what stopped any draft."""
        shown = [r for r in forge(actor=actor) if r.slug or not r.cluster.audience.agent_id]
        return ForgeReply(clusters=[_cluster(result) for result in shown])
