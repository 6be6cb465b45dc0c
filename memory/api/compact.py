from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from governance.identity import act_as
from memory import compact
from memory.api.selection import Acting
from tenants.limits import Rate


class CompactExchange(compact.Exchange, Acting):
    pass


class CompactQuestion(compact.Question, Acting):
    pass


class CompactStatement(compact.Statement, Acting):
    pass


class CompactReplacement(compact.Replacement, Acting):
    pass


class CompactRetirement(compact.Retirement, Acting):
    pass


class CompactPlace(compact.Place, Acting):
    pass


class IngestView(APIView):
    @endpoint("compact_ingest")
    def post(self, actor: Actor, body: CompactExchange) -> compact.Ingested:
        """Store one exchange as an episode, weighted by its wording."""
        return compact.ingest(actor=act_as(actor, body.agent_id), exchange=body)


class RecallView(APIView):
    rate = Rate.SEARCH

    @endpoint("compact_recall", changes=False)
    def post(self, actor: Actor, body: CompactQuestion) -> compact.Recollection:
        """Search. `workspace` prefers its own memories, and leaves out none."""
        return compact.recall(actor=act_as(actor, body.agent_id), question=body)


class RememberView(APIView):
    @endpoint("compact_remember")
    def post(self, actor: Actor, body: CompactStatement) -> compact.Receipt:
        """Store a durable memory, or reinforce the one that says exactly the same."""
        return compact.remember(actor=act_as(actor, body.agent_id), statement=body)


class ReplaceView(APIView):
    @endpoint("compact_replace")
    def post(self, actor: Actor, body: CompactReplacement) -> compact.Receipt:
        """Store a successor to a memory, which becomes outdated."""
        return compact.replace(actor=act_as(actor, body.agent_id), replacement=body)


class ForgetView(APIView):
    @endpoint("compact_forget")
    def post(self, actor: Actor, body: CompactRetirement) -> compact.Receipt:
        """Archive a memory, so that it is no longer recalled."""
        return compact.forget(actor=act_as(actor, body.agent_id), retirement=body)


class StatsView(APIView):
    rate = Rate.READ

    @endpoint("compact_stats", changes=False)
    def post(self, actor: Actor, query: CompactPlace) -> compact.Totals:
        """Count the memories that the caller sees, in one workspace or all."""
        return compact.stats(actor=act_as(actor, query.agent_id), place=query)
