"""What a finding may do: retire the older memory, put it to a person, or only mark it."""

from datetime import datetime

from core.actor import Trust
from knowledge.facts import rulings
from knowledge.facts.claims import rivalry
from knowledge.facts.comparison import Finding, Verdict
from knowledge.facts.eligibility import (
    event_time,
    is_as_wide,
)
from knowledge.facts.masked_pairs import say_the_same
from knowledge.facts.neighbours import BY_MEANING
from memory import usage
from memory.models import EVENT_TIME, Evidence, Memory, Outcome, Relation
from memory.policy import upkeep_settings


def level_of(older: Memory, later: Memory, finding: Finding) -> tuple[Outcome | None, str | None]:
    """What becomes of the older one and, if that is less than the finding asks for, why."""
    mode = upkeep_settings.current().contradictions
    is_chosen = finding.verdict is Verdict.LIKELY and mode in ("retire", "flag")
    is_sure = finding.verdict is Verdict.REPLACES or is_chosen
    if _is_echo(later, replaced_by=older):
        # A mark would put what is known to be stale first.
        why: str | None = (
            "The later one repeats an outdated memory that its author had just recalled."
        )
        return (Outcome.CONFLICT if is_sure else None), why
    if not is_sure:
        return Outcome.SUSPECTED, None
    if why := _doubt(older, later):
        return Outcome.SUSPECTED, why
    if why := blocked_because(older, later):
        return Outcome.CONFLICT, why
    if mode == "flag":
        return Outcome.CONFLICT, "This tenant leaves every change of fact to a person."
    return Outcome.REPLACED, None


def blocked_because(older: Memory, later: Memory) -> str | None:
    if trust_in(later) < trust_in(older):
        return "The later one has less trust."
    if older.pinned:
        return "The earlier one is pinned."
    if hasattr(older, "claim") and rivalry.is_weaker(later.claim, than=older.claim):
        return "A user said the earlier one, and none has said the later."
    return None


def _doubt(older: Memory, later: Memory) -> str | None:
    if not is_as_wide(later, older):
        return "Not all readers of the earlier one may read the later."
    if _have_no_order(older, later):
        return "Nothing shows which of them came later."
    if _was_said_again(older, after=event_time(later)):
        return "The earlier one has been said again since."
    return None


def trust_in(memory: Memory) -> int:
    return Trust.ADMIN if memory.corrected else memory.agent_trust


def _have_no_order(older: Memory, later: Memory) -> bool:
    if older.ts_valid_start or later.ts_valid_start:
        return older.ts_valid_start == later.ts_valid_start
    # The order of one document's sentences says nothing of time.
    origin = (older.run_id, older.source_uri)
    return all(origin) and origin == (later.run_id, later.source_uri)


def _was_said_again(memory: Memory, *, after: datetime) -> bool:
    merged = rulings.standing().filter(other=memory, outcome=Outcome.MERGED)
    cited = Evidence.objects.filter(claim=memory.id, is_echo=False, withdrawn_by=None)
    # A claim's first source is its own telling, which may date it back.
    repeats = [
        *merged.values_list("memory", flat=True)[:100],
        *cited.order_by("id").values_list("source", flat=True)[1:100],
    ]
    later = Memory.objects.alias(at=EVENT_TIME).filter(id__in=repeats, at__gt=after)
    return bool(repeats) and later.exists()


def _is_echo(memory: Memory, *, replaced_by: Memory) -> bool:
    if memory.agent_id == replaced_by.agent_id:
        return False
    links = replaced_by.links_out.filter(relation=Relation.SUPERSEDES, retracted_at=None)
    earlier = [link.target for link in links.select_related("target")[:BY_MEANING]]
    repeated = [old.id for old in earlier if say_the_same(old, memory)]
    return bool(usage.recalled(memory.agent_id, repeated, before=memory.created_at))
