"""Looks through memories with one focus, and keeps what it finds as `insight` memories."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Self
from uuid import UUID

from pydantic import model_validator

from core.actor import Actor, Trust
from core.errors import Forbidden, Invalid
from core.schema import Input, Name
from governance import access
from governance.identity import as_author
from knowledge.insights import disagreement, recurrence, staleness
from knowledge.insights.findings import Finding
from knowledge.insights.sample import Sample
from knowledge.insights.storage import Series, keep
from memory import usage

MOST_FINDINGS = 10

Focus = Literal["contradictions", "failures", "stale", "divergence", "patterns", "discover"]
_FINDERS: dict[Focus, Callable[[Sample], Iterator[Finding]]] = {
    "contradictions": disagreement.contradictions,
    "failures": recurrence.failures,
    "stale": staleness.stale,
    "divergence": disagreement.divergence,
    "patterns": recurrence.patterns,
    "discover": recurrence.discover,
}


class InsightRequest(Input):
    focus: Focus
    """`divergence` is disagreement between agents, and `discover` finds shared subjects."""
    scope: Literal["agent", "fleet", "all"] = "agent"
    """Whose memories are looked at, and who may read the insights. The last two need trust 2."""
    fleet_id: Name | None = None

    @model_validator(mode="after")
    def _scope_fits(self) -> Self:
        if self.scope == "fleet" and self.fleet_id is None:
            raise ValueError("The scope 'fleet' needs fleet_id")
        if self.scope == "agent" and self.focus == "divergence":
            raise ValueError("The focus 'divergence' needs the scope 'fleet' or 'all'")
        return self


@dataclass(frozen=True)
class Insights:
    findings: list[tuple[Finding, UUID | None]]
    """The surest first, each with the memory that holds it, if one does."""
    found: int
    analysed: int


def generate_insights(*, actor: Actor, request: InsightRequest) -> Insights:
    author = as_author(actor)
    agent = access.require_author(author, None)
    if not agent.registered:
        raise access.refusal(author, access.Action.EDIT)
    if request.scope == "agent" and actor.agent is None:
        raise Invalid.field("agent_id", "With a tenant's key, the scope 'agent' needs an agent_id")
    if request.scope != "agent" and agent.trust < Trust.CROSS_FLEET:
        raise Forbidden(f"The scope {request.scope!r} needs trust 2.", code="AGENT_TRUST_TOO_LOW")

    sample = Sample(author, request.scope, request.fleet_id)
    found = sorted(_FINDERS[request.focus](sample), key=lambda finding: -finding.confidence)
    findings = found[:MOST_FINDINGS]
    ids = keep(author, Series(request.focus, request.scope, request.fleet_id), findings)
    usage.note_given(actor, "list", [memory for each in findings for memory in each.sources])
    return Insights(list(zip(findings, ids, strict=True)), len(found), len(sample.analysed))
