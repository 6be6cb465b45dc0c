"""Claims clash by their slots and values, so their wording need not be compared."""

from django.db.models import Q, QuerySet

from knowledge.facts.claims import verdicts
from knowledge.facts.comparison import Finding, Verdict
from knowledge.facts.eligibility import SOUND, author_of, timed
from memory.models import Claim, Memory, Voice
from memory.selectors import readable_memories

_MOST_RIVALS = 50


def rivals(claim: Claim, among: Q) -> QuerySet[Memory]:
    readable = readable_memories(author_of(claim.memory))
    same_slot = readable.filter(SOUND, among, claim__slot=claim.slot).exclude(id=claim.memory_id)
    if claim.multi_valued:
        same_slot = same_slot.filter(claim__value_digest=claim.value_digest)
    return timed(same_slot).select_related("claim").order_by("-id")[:_MOST_RIVALS]


def weigh(older: Claim, later: Claim) -> Finding | None:
    if older.value_digest == later.value_digest:
        clash = older.negated != later.negated
        reason = "One denies what the other claims."
    else:
        clash = not any(claim.negated or claim.multi_valued for claim in (older, later))
        reason = "They claim two values where only one can hold."
    return Finding(Verdict.REPLACES, 1.0, reason) if clash else None


def is_weaker(claim: Claim, *, than: Claim) -> bool:
    return _has_a_users_word(than) and not _has_a_users_word(claim)


def _has_a_users_word(claim: Claim) -> bool:
    return any(evidence.role == Voice.USER for evidence in verdicts.weighed(claim).enough)
