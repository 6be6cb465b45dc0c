"""Claims as callers see them."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Prefetch, QuerySet, prefetch_related_objects

from core.actor import Actor
from core.errors import NotFound
from core.schema import Output
from governance import access
from knowledge.facts.claims import grounds, verdicts
from memory.models import Certainty, Claim, Evidence, Memory, Status, Voice
from memory.selectors import visible
from memory.usage import note_given

_MOST_SHOWN = 50


class EvidenceReply(Output):
    id: UUID
    source_id: UUID
    turn: int | None
    """If the source is a bead, which of its `turns` holds the quote."""
    start: int
    end: int
    quote: str
    said_by: str
    role: Voice
    certainty: Certainty
    is_echo: bool
    objections: list[str]
    """Why it is not enough. One piece of evidence with none makes the claim active."""
    cited_by: str
    created_at: datetime


class ClaimReply(Output):
    id: UUID
    """Its memory's, by which it is searched, edited and deleted."""
    subject: str
    predicate: str
    value: str
    negated: bool
    multi_valued: bool
    qualifiers: dict[str, str]
    status: Status
    """A candidate is `pending`."""
    valid_from: datetime | None
    valid_to: datetime | None
    agent_id: str
    evidence: list[EvidenceReply]
    """The first 50 whose sources the caller may read."""


def readable_claims(actor: Actor, action: access.Action) -> QuerySet[Claim]:
    seen = Memory.objects.filter(visible(actor, action), id=OuterRef("memory"))
    return Claim.objects.filter(Exists(seen)).select_related("memory").order_by("-memory")


def access_claim(actor: Actor, claim_id: UUID) -> Claim:
    if claim := readable_claims(actor, access.Action.READ).filter(memory=claim_id).first():
        return claim
    raise NotFound("No such claim.")


def describe_claims(actor: Actor, claims: Sequence[Claim]) -> list[ClaimReply]:
    seen = Memory.objects.filter(visible(actor, access.Action.READ), id=OuterRef("source"))
    cited = Evidence.objects.filter(Exists(seen), withdrawn_by=None).select_related("source")
    prefetch_related_objects(
        claims, Prefetch("evidence", cited.order_by("id")[:_MOST_SHOWN], to_attr="shown")
    )
    shown: dict[Claim, list[Evidence]] = {claim: vars(claim)["shown"] for claim in claims}
    sources = [each.source for evidence in shown.values() for each in evidence]
    note_given(actor, "get", [*(claim.memory for claim in claims), *sources])
    return [_claim_reply(claim, evidence) for claim, evidence in shown.items()]


def _claim_reply(claim: Claim, evidence: list[Evidence]) -> ClaimReply:
    memory, stance = claim.memory, verdicts.stance_of(claim)
    return ClaimReply(
        id=memory.id,
        **stance._asdict(),
        multi_valued=claim.multi_valued,
        qualifiers=claim.qualifiers,
        status=Status(memory.status),
        valid_from=memory.ts_valid_start,
        valid_to=memory.ts_valid_end,
        agent_id=memory.agent_id,
        # An author who rewrites a source takes its former words back.
        evidence=[_evidence_reply(claim, e) for e in evidence if not verdicts.is_unsaid(e)],
    )


def _evidence_reply(claim: Claim, evidence: Evidence) -> EvidenceReply:
    void = verdicts.void_because(claim, evidence)
    objections = grounds.objections(verdicts.stance_of(claim), evidence)
    worked_out = {
        "end": evidence.start + len(evidence.quote),
        "certainty": grounds.certainty_of(evidence),
        "objections": [void] if void else objections,
        "cited_by": evidence.agent_id,
    }
    return EvidenceReply.model_validate(vars(evidence) | worked_out)
