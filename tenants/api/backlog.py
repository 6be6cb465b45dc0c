from datetime import datetime

from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Output
from tenants import backlog


class StuckJob(Output):
    ids: list[str]
    """What it is about: as a rule one memory, or else a cluster of them, a run or another row."""
    error: str
    failed: bool
    """With false, it will be tried again."""


class JobsOfAKind(Output):
    kind: str
    waiting: int
    failed: int
    """These have used up their attempts, and run again only if they are retried."""
    oldest_at: datetime
    error: str
    """Why one of them is not done. Empty if none has been tried in vain."""
    stuck: list[StuckJob]
    """Up to 100 that are held up for a reason of their own, and not by an outage."""


class Retried(Output):
    retried: int


class JobsView(APIView):
    @endpoint("list_jobs")
    def get(self, actor: Actor) -> list[JobsOfAKind]:
        """Background work that is waiting or has failed."""
        return [JobsOfAKind.model_validate(kind) for kind in backlog.by_kind(actor=actor)]


class RetryView(APIView):
    @endpoint("retry_jobs")
    def post(self, actor: Actor) -> Retried:
        """Run failed and postponed work again, now."""
        return Retried(retried=backlog.retry(actor=actor))
