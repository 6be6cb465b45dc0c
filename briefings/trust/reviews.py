"""The job that keeps proposals up to date, and acts on those that the tenant leaves to it."""

from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audit.changes.journal import journal
from audit.models import Kind
from briefings.trust import rules
from briefings.trust.evidence import authors_with_evidence
from briefings.trust.records import Record, assess, carry_out
from core import jobs
from core.actor import Actor, Trust
from governance.models import Agent, TrustProposal
from governance.policy import agent_settings
from memory.writing.revising import Revision, Touched
from tenants.settings import locked_tenant

_JOB = "review_trust"
_AGENT_JOB = "review_agent_trust"
_MINUTE, _DAY = 60, 86_400
# A transaction may commit well after the time that its rows bear.
_LATE = timedelta(minutes=5)
_BEARING_ON_TRUST = {Kind.EDIT, Kind.DELETE, Kind.REVIEW, Kind.RULING, Kind.ROLLBACK, Kind.UNDO}


def follow(pending: Revision, touched: Touched) -> None:
    if pending.entry.kind == Kind.UNDO:
        # What it brings back is old, so looking at what is new would miss it.
        _schedule(_MINUTE, since=None)
    elif pending.entry.kind in _BEARING_ON_TRUST:
        review_soon()


def review_soon() -> None:
    _schedule(_MINUTE, since=timezone.now() - _LATE)


def review_everyone(_: object) -> None:
    jobs.enqueue(_JOB, since=None)


def _schedule(interval: int, *, since: datetime | None) -> None:
    """What happens in one interval shares a job, so an idle tenant has none."""
    due = (int(timezone.now().timestamp()) // interval + 1) * interval
    jobs.enqueue(
        _JOB,
        run_after=datetime.fromtimestamp(due, UTC),
        once=f"{due} {'new' if since else 'all'}",
        since=since and since.isoformat(),
    )


@jobs.handler(_JOB, slow=True)
def review_trust(*, actor: Actor, since: str | None) -> None:
    """Of the agents with evidence since then, or with any, and of those that have a proposal."""
    start = datetime.fromisoformat(since) if since else timezone.now() - rules.WINDOW
    due = Q(agent_id__in=authors_with_evidence(start)) | Q(
        id__in=TrustProposal.objects.values("agent")
    )
    agent_ids = list(Agent.objects.filter(due).values_list("agent_id", flat=True))
    for agent_id in agent_ids:
        with jobs.set_aside_on_error(_AGENT_JOB, once=agent_id, agent_id=agent_id):
            review_agent(actor=actor, agent_id=agent_id)
    if agent_ids:
        # Time alone changes a record: evidence grows old, and a quiet period ends.
        _schedule(_DAY, since=None)


@jobs.handler(_AGENT_JOB, slow=True)
def review_agent(*, actor: Actor, agent_id: str) -> None:
    agents = Agent.objects.filter(agent_id=agent_id)
    if (agent := agents.first()) is None:
        return
    proposal, stored = (record := assess(agent)).proposal, TrustProposal.objects.filter(agent=agent)
    if proposal is None:
        stored.delete()
        return
    levels = {"from_level": proposal.from_level, "to_level": proposal.trust_level}
    if stored.filter(**levels).exists() and not _is_left_to_the_server(record):
        return
    with transaction.atomic():
        # Again under the locks, since a person may have decided, or changed the setting, meanwhile.
        locked_tenant()
        with journal(actor, Kind.AGENT) as pending:
            agent = agents.select_for_update(no_key=True).first()
            if agent is None or (record := assess(agent)).proposal != proposal:
                return
            if _is_left_to_the_server(record):
                carry_out(pending, agent, proposal, "accept")
            else:
                stored.delete()
                TrustProposal.objects.create(agent=agent, **levels)


def _is_left_to_the_server(record: Record) -> bool:
    """It never shuts an agent out, and never goes against what a person has last decided."""
    most, proposal = agent_settings.current().auto_trust_up_to, record.proposal
    if most is None or proposal is None:
        return False
    is_raise = proposal.trust_level > proposal.from_level
    if record.past.was_refused or (is_raise and record.past.was_overruled):
        return False
    return all(
        Trust.STANDARD <= level <= most for level in (proposal.from_level, proposal.trust_level)
    )
