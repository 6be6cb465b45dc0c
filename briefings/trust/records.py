"""An agent's record, the proposal that follows from it, and an administrator's decision on that."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.db.models import F, QuerySet
from django.utils import timezone

from audit import services as audit
from audit.changes.journal import Journal, journal
from audit.models import Effect, Kind
from briefings.trust import rules
from briefings.trust.evidence import Piece, Sort, evidence_on, found_by_others, praise_by
from briefings.trust.rules import Bar, Past, Proposal
from core.actor import Actor, Credential, Trust
from core.errors import Conflict
from governance.agents import access_agent
from governance.models import Agent, TrustProposal

Decision = Literal["accept", "decline"]


@dataclass(frozen=True)
class Record:
    agent: Agent
    since: datetime
    evidence: dict[Sort, list[Piece]]
    past: Past
    credit: Bar
    """What counts towards the next tier."""
    proposal: Proposal | None

    @property
    def next_bar(self) -> Bar | None:
        level = self.agent.trust_level
        return rules.BARS[Trust(level + 1)] if level + 1 in rules.BARS else None

    @property
    def is_clean(self) -> bool:
        return rules.is_clean(self.evidence)

    @property
    def quiet_until(self) -> datetime | None:
        """While no higher tier is proposed, whatever the record."""
        until = self.past.decided_at and self.past.decided_at + rules.QUIET
        return until if until and until > timezone.now() else None


def record_of(*, actor: Actor, agent_id: str) -> Record:
    """It tells of private reports and of every fleet, so no agent may read one."""
    actor.require_tenant_admin()
    record = assess(access_agent(actor, agent_id))
    record.evidence[Sort.FOUND] = found_by_others(agent_id, record.since)
    return record


def assess(agent: Agent) -> Record:
    now = timezone.now()
    since, past = now - rules.WINDOW, _past_of(agent)
    evidence, praised = evidence_on(agent.agent_id, since), praise_by(agent.agent_id, since)
    credit = rules.credit(rules.since_decision(evidence, past), praised)
    proposal = rules.proposal_from(evidence, praised, agent.trust_level, past, now)
    return Record(agent, since, evidence, past, credit, proposal)


def _past_of(agent: Agent) -> Past:
    moves = Effect.objects.filter(thing="agent", thing_id=agent.id, field="trust_level")
    last = moves.select_related("change").order_by("number").last()
    if agent.trust_declined_at and (last is None or last.created_at < agent.trust_declined_at):
        return Past(agent.trust_declined_at, was_refused=True, was_overruled=True)
    if last is None:
        return Past(None, was_refused=False, was_overruled=False)
    is_undo, is_a_persons = bool(last.lifts), last.change.credential != Credential.SYSTEM
    return Past(last.created_at, is_undo, is_undo or (is_a_persons and last.after < last.before))


def waiting_proposals(*, actor: Actor) -> QuerySet[TrustProposal]:
    """As of the last review, newest first."""
    actor.require_tenant_admin()
    current = TrustProposal.objects.filter(from_level=F("agent__trust_level"))
    return current.select_related("agent").order_by("-created_at", "agent")


def decide(*, actor: Actor, agent_id: str, decision: Decision, trust_level: int) -> Agent:
    """`trust_level` is the tier that was proposed, so that nobody accepts what they did not see."""
    actor.require_tenant_admin()
    with journal(actor, Kind.AGENT) as pending:
        agent = access_agent(actor, agent_id, for_update=True)
        proposal = assess(agent).proposal
        if proposal is None or proposal.trust_level != trust_level:
            raise Conflict(
                f"Trust {trust_level} is not proposed for this agent now. Someone has decided, or "
                "its record has changed.",
                code="NOT_PROPOSED",
            )
        carry_out(pending, agent, proposal, decision)
    return agent


def carry_out(pending: Journal, agent: Agent, proposal: Proposal, decision: Decision) -> None:
    if decision == "accept":
        pending.set(agent, "update", {"trust_level": proposal.trust_level})
    else:
        pending.set(agent, "update", {"trust_declined_at": pending.now})
    detail = {
        "trust_level": [proposal.from_level, proposal.trust_level],
        "reasons": " ".join(proposal.reasons),
    }
    pending.note(audit.Event(f"{decision}_trust", "agent", agent.agent_id, detail))
    TrustProposal.objects.filter(agent=agent).delete()
