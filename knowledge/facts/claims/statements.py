"""Making a claim, or adding evidence to one that stands."""

from copy import copy
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.db import IntegrityError
from django.db.models import Exists, OuterRef, QuerySet
from pydantic import Field, StrictBool

from audit import services as audit
from audit.models import Kind
from core.actor import TENANT_AUTHOR, Actor
from core.digests import private_digest
from core.errors import Conflict, Invalid
from core.locks import Lock
from core.schema import Input, Label, Moment, Text
from core.users import User, without_user
from governance import access
from governance.identity import as_author
from governance.models import Visibility
from governance.screening import Screen, suspect_content, threats_in
from knowledge.facts import rulings
from knowledge.facts.claims import grounds, quotes, verdicts
from knowledge.facts.claims.replies import access_claim
from knowledge.facts.eligibility import ASSERTED, audience, event_time, is_sound, subject_of, timed
from memory import usage
from memory.masked.gathering import known_from
from memory.models import (
    LIVE_STATUSES,
    Certainty,
    Claim,
    Evidence,
    Memory,
    MemoryType,
    Relation,
    Status,
    Voice,
)
from memory.selectors import lock_memory, readable_memories
from memory.writing.creating import preview_memory, write_together
from memory.writing.deriving import access_sources
from memory.writing.revising import Revision, revision
from memory.writing.schemas import Count, ServerDraft, folded
from memory.writing.superseding import supersede
from tenants.limits import Meter, require_quota

_MOST_COPIES = 20


class Correction(Input):
    subject: Label
    predicate: Label
    value: Annotated[str, Text(500)]
    negated: StrictBool
    multi_valued: StrictBool


class Assertion(Input):
    subject: Label
    predicate: Label
    value: Annotated[str, Text(500)]
    negated: StrictBool = False
    multi_valued: StrictBool = False
    """Whether several values can hold at once, as with the languages that someone speaks."""
    qualifiers: Annotated[dict[Label, Label], Field(max_length=5)] = {}
    """Such as the environment. Claims whose qualifiers differ never clash."""
    source_id: UUID
    """The memory that holds the quote. For a bead, its turn is searched too."""
    quote: Annotated[str, Text(2000)]
    start: Count | None = None
    """Where the quote begins, in characters. Without it, the first place counts."""
    said_by: Label | None = None
    role: Voice | None = None
    """What the source itself shows of these two goes first."""
    certainty: Certainty = Certainty.CERTAIN
    valid_from: Moment | None = None
    """When it became true, if not at the time of the source."""
    visibility: Visibility | None = None
    """The source's, unless this is narrower."""


class _Twin(Exception):
    """The same claim was made while this one was being embedded."""


def state_claim(*, actor: Actor, assertion: Assertion, fleet_id: str | None) -> tuple[Claim, bool]:
    """Returns the claim, and whether it is new."""
    author = access.require_author(actor, fleet_id)
    source = _source(actor, assertion.source_id)
    words = _screened(assertion)
    claim = _claim(assertion, words, source, actor.user_key, author.agent_id)
    evidence = _evidence(actor, assertion, words, source)
    evidence.agent_id = author.agent_id
    evidence.is_echo = _is_echo(actor, claim, evidence)
    stance = grounds.Stance(claim.subject, words["predicate"], words["object_value"], claim.negated)
    draft = _draft(assertion, claim, source, accepted=not grounds.objections(stance, evidence))
    foreseen = preview_memory(actor=actor, draft=draft, fleet_id=fleet_id)

    if not _twins(actor, claim, foreseen).exists():
        try:
            with write_together(actor, [draft], fleet_id) as (pending, (memory,)):
                Lock.named(f"claim {claim.slot}").take()
                if _twins(actor, claim, foreseen).exists():
                    raise _Twin
                claim.memory = memory
                claim.save()
                _add_evidence(pending, claim, evidence)
            return claim, True
        except (_Twin, IntegrityError):
            pass

    require_quota(Meter.WRITES)
    with revision(actor, Kind.WRITE) as pending:
        if (twin := _twins(actor, claim, foreseen).order_by("memory").first()) is None:
            raise Conflict("You have made this claim from this source already.")
        twin.memory = rulings.lock([twin.memory_id])[twin.memory_id]
        _add_evidence(pending, twin, evidence)
        verdicts.adjudicate(pending, twin)
        pending.metered_writes = 1
    return twin, False


def _source(actor: Actor, source_id: UUID) -> Memory:
    if not readable_memories(actor).filter(id=source_id).exists():
        raise Invalid.field("source_id", "No such memory")
    (whole,) = access_sources(actor, [source_id])
    source = timed(Memory.objects.all()).get(id=whole.id)
    if hasattr(source, "claim"):
        raise Invalid.field(
            "source_id", "A claim cannot be the source of another. Cite the memory that it quotes"
        )
    if source.user_key not in (None, actor.user_key):
        raise Invalid.field("user_id", "The source belongs to an end user. Give their user_id")
    if not is_sound(source):
        raise Conflict(
            "The source is held or flagged, and so cannot be cited until it is approved."
        )
    return source


def _screened(assertion: Assertion) -> dict[str, Any]:
    """Masked as the source was, so that a quote of the words as first written is still found."""
    given = assertion.model_dump(include={"subject", "predicate", "qualifiers", "quote", "said_by"})
    words = Screen("write").fields(given | {"object_value": assertion.value})
    # Evidence has no review queue to wait in.
    if threats := threats_in(words):
        raise suspect_content(threats)
    return words


def _claim(
    assertion: Assertion, words: dict[str, Any], source: Memory, user: UUID | None, author: str
) -> Claim:
    source = copy(source)
    source.user_key = source.user_key or user
    slot = slot_of(assertion.subject, assertion.predicate, assertion.qualifiers, source)
    value = value_digest(assertion.value)
    # Or whether a claim joins or replaces another author's would confirm a guess at what is masked.
    if any(
        words[name] != getattr(assertion, name) for name in ("subject", "predicate", "qualifiers")
    ):
        # 0.1.0 gave all authors one slot.
        is_in_use = Claim.objects.filter(slot=slot, memory__agent_id=author).exists()
        slot = slot if is_in_use else private_digest("own slot", slot, author)
    if words["object_value"] != assertion.value:
        value = private_digest("own value", value, author)
    return Claim(
        subject=words["subject"],
        qualifiers=words["qualifiers"],
        negated=assertion.negated,
        multi_valued=assertion.multi_valued,
        slot=slot,
        value_digest=value,
    )


def slot_of(subject: str, predicate: str, qualifiers: dict[str, str], source: Memory) -> str:
    qualifiers = {folded(name): folded(value) for name, value in qualifiers.items()}
    subject = folded(subject).removeprefix("the ")
    predicate = folded(predicate.replace("_", " "))
    # Each agent has its own user, and each workspace or customer its own facts.
    whose = source.agent_id if subject in ("user", "i", "me") else None
    return private_digest("slot", subject, predicate, qualifiers, whose, subject_of(source))


def value_digest(value: str) -> str:
    return private_digest("value", folded(value))


def _evidence(
    actor: Actor, assertion: Assertion, words: dict[str, Any], source: Memory
) -> Evidence:
    quote = words["quote"]
    span = quotes.find_quote(actor, source, quote, assertion.start)
    role = span.role or assertion.role or Voice.AGENT
    sentence = grounds.sentence_around(span.text, span.start, span.start + len(quote))
    unnamed = source.agent_id if role in (Voice.AGENT, Voice.ASSISTANT) else role.value
    return Evidence(
        source=source,
        source_digest=source.content_digest,
        turn=span.turn,
        start=span.start,
        quote=quote,
        sentence=quotes.without_label(sentence),
        said_by=span.said_by or words["said_by"] or unnamed,
        role=role,
        stated_certainty=assertion.certainty,
    )


def _is_echo(actor: Actor, claim: Claim, evidence: Evidence) -> bool:
    """Whether the source only says again what its author had from memory."""
    if evidence.role not in (Voice.AGENT, Voice.ASSISTANT):
        return False
    source = evidence.source
    earlier = _alike(claim).filter(memory__in=readable_memories(actor)).order_by("-memory")
    cited = Evidence.objects.filter(claim__in=earlier[:_MOST_COPIES]).order_by("id")
    known = {id for pair in cited.values_list("claim", "source")[:100] for id in pair} - {source.id}
    if source.links_out.filter(relation=Relation.DERIVED_FROM, target__in=known).exists():
        return True
    return bool(usage.recalled(source.agent_id, known, before=source.created_at))


def _draft(assertion: Assertion, claim: Claim, source: Memory, *, accepted: bool) -> ServerDraft:
    qualifiers = ", ".join(f"{name} {value}" for name, value in assertion.qualifiers.items())
    heading = f"{assertion.subject}{f' ({qualifiers})' if qualifiers else ''}"
    value = f"not {assertion.value}" if assertion.negated else assertion.value
    since: datetime = assertion.valid_from or event_time(source)
    return ServerDraft(
        content=f"{heading}, {assertion.predicate.replace('_', ' ')}: {value}",
        occasion=claim.slot,
        memory_type=MemoryType.FACT,
        status=Status.ACTIVE if accepted else Status.PENDING,
        visibility=assertion.visibility or Visibility(source.visibility),
        predicate=assertion.predicate,
        object_value=assertion.value,
        ts_valid_start=since,
        ts_valid_end=source.ts_valid_end and max(source.ts_valid_end, since),
        workspace=source.workspace,
        derived_from=[source.id],
    )


def _alike(claim: Claim) -> QuerySet[Claim]:
    same = {name: getattr(claim, name) for name in ("slot", "value_digest", "negated")}
    return Claim.objects.filter(**same)


def _twins(actor: Actor, claim: Claim, foreseen: Memory) -> QuerySet[Claim]:
    """With the same readers and trust, so that no evidence lifts a claim above its own rank."""
    same = audience(foreseen) | {"agent_trust": foreseen.agent_trust}
    # 100 Mb is not 100 MB. A first letter may owe its case to where the value stood.
    value = foreseen.object_value or ""
    same["object_value__in"] = [value, value[:1].swapcase() + value[1:]]
    live = readable_memories(actor).filter(**same, status__in=LIVE_STATUSES)
    # If another value came between them, the two are two periods.
    between = Claim.objects.filter(
        slot=claim.slot,
        multi_valued=False,
        memory__ts_valid_start__gt=OuterRef("memory__ts_valid_start"),
        memory__ts_valid_start__lt=foreseen.ts_valid_start,
        memory__in=readable_memories(actor).filter(status__in=ASSERTED),
    ).exclude(value_digest=claim.value_digest)
    return _alike(claim).filter(~Exists(between), memory__in=live)


def _add_evidence(pending: Revision, claim: Claim, evidence: Evidence) -> None:
    span = {name: getattr(evidence, name) for name in ("source", "turn", "start", "quote")}
    if not claim.evidence.filter(**span, withdrawn_by=None).exists():
        evidence.claim = claim
        evidence.save()
        detail = {"source_id": evidence.source_id, "evidence_id": evidence.id}
        pending.note(audit.Event("cite", "memory", claim.memory_id, detail))


def correct_claim(*, actor: Actor, claim_id: UUID, correction: Correction) -> Memory:
    """Evidence bears out only the words that it was cited for, so a new claim takes its place.

    That one is the tenant's, and stands on an administrator's word.
    """
    actor.require_tenant_admin()
    old = access_claim(actor, claim_id)
    was = timed(Memory.objects.all()).get(id=old.memory_id)
    if was.visibility == Visibility.AGENT:
        raise Conflict("Its author could not read a correction of a private claim. Share it first.")
    author = as_author(replace(actor, user=User(was.user_key) if was.user_key else None))
    kept = {"qualifiers": old.qualifiers, "source_id": was.id, "quote": correction.value}
    assertion = Assertion(**correction.model_dump(), **kept)
    claim = _claim(assertion, _screened(assertion), was, was.user_key, TENANT_AUTHOR)
    # Their digests are of the words before masking, which a form does not have.
    if (correction.subject, correction.predicate) == (old.subject, was.predicate):
        claim.slot = old.slot
    if correction.value == was.object_value:
        claim.value_digest = old.value_digest
    carried = {name: getattr(was, name) for name in ("weight", "pinned", "expires_at")}
    carried |= {"metadata": without_user(was.metadata), "known": known_from([was])}
    draft = _draft(assertion, claim, was, accepted=True)
    draft = draft.model_copy(update=carried | {"derived_from": []})
    try:
        with write_together(author, [draft], was.fleet_id, only_adds=False) as (pending, (new,)):
            supersede(pending, old=lock_memory(author, was.id), new=new)
            claim.memory = new
            claim.save()
            # Or it would be archived for want of evidence.
            pending.change(new, "status_update", {"status": Status.CONFIRMED})
    except IntegrityError:
        raise Conflict("The tenant has made this very claim already.") from None
    return new
