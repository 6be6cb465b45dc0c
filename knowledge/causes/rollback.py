"""How a rollback and a redaction run reach links and sources."""

from datetime import datetime

from django.db.models import Case, Q, QuerySet, When

from governance import rescreening
from memory.models import LINEAGE, Link, Origin, Rollback, Source
from memory.undoing.parts import PARTS, Part
from memory.writing.revising import Revision


def _its_doing(agent_id: str, since: datetime) -> QuerySet[Link]:
    """Guessed links go with the memory whose words they rest on."""
    stated = Q(agent_id__named=agent_id, created_at__gte=since, origin=Origin.AGENT)
    retracted = Q(retracted_by__named=agent_id, retracted_at__gte=since, rollback=None)
    done = (stated & Q(retracted_at=None)) | (retracted & ~stated)
    return Link.objects.filter(done).exclude(relation__in=LINEAGE)


def _flip(pending: Revision, links: QuerySet[Link], rollback: Rollback | None) -> None:
    links.update(retracted_at=Case(When(retracted_at=None, then=pending.now)), rollback=rollback)


def _names(agent_id: str, since: datetime) -> list[str]:
    return [
        str(id) for id in _its_doing(agent_id, since).order_by("id").values_list("id", flat=True)
    ]


def _take_back(pending: Revision, rollback: Rollback) -> None:
    _flip(pending, _its_doing(rollback.agent_id, rollback.since), rollback)


def _put_back(pending: Revision, rollback: Rollback) -> None:
    _flip(pending, rollback.links.all(), None)


PARTS["links"] = Part(_names, _take_back, _put_back)
rescreening.register(
    "links", rescreening.plain_store(lambda: Link.objects.exclude(reason=None), "reason")
)
rescreening.register(
    "sources", rescreening.plain_store(Source.objects.all, "data", "run_id", "turn_id")
)
