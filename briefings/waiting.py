"""All that waits for a person, in one list. The overview shows it, and mail tells of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from briefings.counting import MOST_COUNTED, Count
from briefings.trust.records import waiting_proposals
from core.actor import Actor, Trust
from governance.agents import visible_agents
from knowledge.facts.decisions import open_conflicts
from knowledge.insights.gaps import gaps_of
from lifecycle.review.services import review_queue
from memory.activity import affordable_since
from skills import selectors
from skills.inbox import TO_REVIEW
from skills.models import Status
from tenants import backlog


@dataclass(frozen=True)
class Waiting(Count):
    kind: str
    label: str
    page: str
    """The name of the console's page that lists them."""
    query: str
    """What follows that page's address, such as `?show=flagged`."""
    newest_at: datetime


# To learn whether one is still open takes a search.
_MOST_GAPS = 10
_PLACES = {
    "skills": ("Skills to review", "skills", ""),
    "quarantined": ("Quarantined skills", "skills", "?show=quarantined"),
    "held": ("Memories on hold", "queue", ""),
    "flagged": ("Suspect memories let through", "queue", "?show=flagged"),
    "conflicts": ("Conflicts to decide", "conflicts", ""),
    "gaps": ("Questions without an answer this week", "gaps", ""),
    "trust": ("Proposed changes of trust", "agents", "?proposed=1"),
    "restricted": ("Agents with trust 0", "agents", "?trust=0"),
    "jobs": ("Background work that failed", "overview", "#background"),
}


def waiting_for(actor: Actor) -> list[Waiting]:
    """Each kind of which any waits, as far as this person's role may see it."""
    actor.as_reviewer()
    found = []
    for kind, arrivals in _arrivals(actor):
        if times := list(arrivals):
            most = _MOST_GAPS if kind == "gaps" else MOST_COUNTED
            count, is_capped = min(len(times), most), len(times) > most
            found.append(Waiting(count, is_capped, kind, *_PLACES[kind], max(times)))
    return found


def _arrivals(actor: Actor) -> Iterator[tuple[str, Iterable[datetime]]]:
    cards = selectors.cards(actor)
    yield "skills", _latest(cards.filter(status__in=TO_REVIEW), "updated_at")
    yield "quarantined", _latest(cards.filter(status=Status.QUARANTINED), "updated_at")
    for kind in ("held", "flagged"):
        queue = review_queue(actor=actor, flagged=kind == "flagged")
        yield kind, _latest(queue, "updated_at", by="created_at")
    yield "conflicts", _latest(open_conflicts(actor=actor), "created_at", by="id")
    if actor.is_tenant_admin:
        week_ago = timezone.now() - timedelta(days=7)
        since = max(week_ago, affordable_since() or week_ago)
        yield "gaps", [gap.last_at for gap in gaps_of(actor, since=since, limit=_MOST_GAPS + 1)]
        yield "trust", _latest(waiting_proposals(actor=actor), "created_at")
        restricted = visible_agents(actor).filter(trust_level=Trust.RESTRICTED)
        yield "restricted", _latest(restricted, "created_at")
        yield "jobs", _latest(backlog.failed(actor=actor), "failed_at")


def _latest(rows: QuerySet[Any], arrived: str, by: str | None = None) -> Iterable[datetime]:
    """`by` is the column of an index that has them in order."""
    return rows.order_by(f"-{by or arrived}").values_list(arrived, flat=True)[: MOST_COUNTED + 1]
