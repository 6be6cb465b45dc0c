from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.outbound import WebAddress
from core.schema import Output, TenantInput
from skills import webhook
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


class WebhookBody(TenantInput):
    url: WebAddress


class WebhookReply(Output):
    url: str


class NewWebhook(WebhookReply):
    secret: str
    """Shown only here."""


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
        """Run Forge now, and say what became of each cluster of shared runs."""
        shown = [r for r in forge(actor=actor) if r.slug or not r.cluster.audience.agent_id]
        return ForgeReply(clusters=[_cluster(result) for result in shown])


class WebhookView(APIView):
    @endpoint("get_skills_webhook")
    def get(self, actor: Actor) -> WebhookReply:
        """Where new cards are announced."""
        return WebhookReply.model_validate(webhook.read_webhook(actor=actor))

    @endpoint("set_skills_webhook")
    def put(self, actor: Actor, body: WebhookBody) -> NewWebhook:
        """Announce each new card to a URL, signed with a new secret."""
        return NewWebhook(url=body.url, secret=webhook.set_webhook(actor=actor, url=body.url))

    @endpoint("remove_skills_webhook", status=204)
    def delete(self, actor: Actor) -> None:
        """Stop announcing cards."""
        webhook.remove_webhook(actor=actor)
