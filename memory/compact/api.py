from django.urls import path
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from governance.identity import act_as
from memory.compact import verbs
from memory.parameters import Acting
from tenants.limits import Rate


class CompactExchange(verbs.Exchange, Acting):
    pass


class CompactQuestion(verbs.Question, Acting):
    pass


class CompactStatement(verbs.Statement, Acting):
    pass


class CompactReplacement(verbs.Replacement, Acting):
    pass


class CompactRetirement(verbs.Retirement, Acting):
    pass


class CompactPlace(verbs.Place, Acting):
    pass


class IngestView(APIView):
    @endpoint("compact_ingest")
    def post(self, actor: Actor, body: CompactExchange) -> verbs.Ingested:
        """Store one exchange as an episode. Prefer `POST /memory/turn-finalized`."""
        return verbs.ingest(actor=act_as(actor, body.agent_id), exchange=body)


class RecallView(APIView):
    rate = Rate.SEARCH

    @endpoint("compact_recall", changes=False)
    def post(self, actor: Actor, body: CompactQuestion) -> verbs.Recollection:
        """Search, with a workspace's own memories first. Prefer `POST /recall`."""
        return verbs.recall(actor=act_as(actor, body.agent_id), question=body)


class RememberView(APIView):
    @endpoint("compact_remember")
    def post(self, actor: Actor, body: CompactStatement) -> verbs.Receipt:
        """Store a memory, or add weight to one that says the same. Prefer `POST /memories`."""
        return verbs.remember(actor=act_as(actor, body.agent_id), statement=body)


class ReplaceView(APIView):
    @endpoint("compact_replace")
    def post(self, actor: Actor, body: CompactReplacement) -> verbs.Receipt:
        """Store a memory in place of another. Prefer `POST /memories` with `supersedes_id`."""
        return verbs.replace(actor=act_as(actor, body.agent_id), replacement=body)


class ForgetView(APIView):
    @endpoint("compact_forget")
    def post(self, actor: Actor, body: CompactRetirement) -> verbs.Receipt:
        """Archive a memory. Prefer `PATCH /memories/{memory_id}/status`."""
        return verbs.forget(actor=act_as(actor, body.agent_id), retirement=body)


class StatsView(APIView):
    rate = Rate.READ

    @endpoint("compact_stats", changes=False)
    def post(self, actor: Actor, query: CompactPlace) -> verbs.Totals:
        """Count memories, in one workspace or all. Prefer `GET /memories/stats`."""
        return verbs.stats(actor=act_as(actor, query.agent_id), place=query)


urlpatterns = [
    path("compact/ingest", IngestView.as_view()),
    path("compact/recall", RecallView.as_view()),
    path("compact/remember_memory", RememberView.as_view()),
    path("compact/replace_memory", ReplaceView.as_view()),
    path("compact/forget_memory", ForgetView.as_view()),
    path("compact/memory_stats", StatsView.as_view()),
]
