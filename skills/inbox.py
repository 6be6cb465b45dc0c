"""What a reviewer can do with a card."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet

from audit.models import Kind
from core.actor import Actor
from core.errors import Conflict, Forbidden, RefusedByPolicy
from fleetlore_common.skills.markdown import front_matter, with_description
from governance.screening import Screen
from memory.writing.judging import WIDTH
from memory.writing.revising import Revision, revision
from skills import selectors, versions
from skills.models import LIVE, OPEN, SkillVersion, Status
from skills.policy import factory_settings
from skills.states import Move, activate, move, require_start

TO_REVIEW = (Status.STAGED, Status.STALE, Status.ACTIVE)
"""Of the cards that want a decision. An active one is served, but was never approved."""

SET_ASIDE = {
    "quarantined": Status.QUARANTINED,
    "rejected": Status.REJECTED,
    "retired": Status.DEPRECATED,
}

_KEPT_BY_AN_EDIT: tuple[str, ...] = (
    "source",
    "visibility",
    "fleet_id",
    "agent_id",
    "name",
    "files",
)
_KEPT_BY_AN_EDIT += ("forge_evidence", "content", "description", "metadata")


@dataclass(frozen=True)
class Card:
    """Names a skill's card and, with `content_hash`, the very text that the reviewer read."""

    slug: str
    content_hash: str | None = None


@dataclass(frozen=True)
class Decision:
    previous_status: str
    version: SkillVersion


def require_reviewer(actor: Actor) -> None:
    actor.as_reviewer()
    if not factory_settings.current().enabled:
        raise Forbidden("Set skills_factory.enabled first.", code="SKILLS_FACTORY_DISABLED")


def list_cards(
    *, actor: Actor, statuses: Collection[str], fleet_id: str | None
) -> QuerySet[SkillVersion]:
    """Oldest first, with the deferred ones last."""
    require_reviewer(actor)
    is_closed = set(statuses) <= {Status.REJECTED, Status.DEPRECATED}
    cards = (selectors.closed if is_closed else selectors.cards)(actor).filter(status__in=statuses)
    cards = cards.filter(fleet_id=fleet_id) if fleet_id else cards
    return cards.order_by(F("deferred_at").asc(nulls_first=True), "updated_at", "id")


def approve(*, actor: Actor, card: Card) -> Decision:
    seen = _access(actor, card, Move.APPROVE)
    # The scanner may know more today than when the skill came in.
    if (scan := versions.scan(seen))["critical"]:
        message = "The scan has a critical finding. Edit the skill, or reject it."
        raise RefusedByPolicy(message, code="SCAN_NOT_CLEAN", findings=scan["findings"])
    with _deciding(actor, seen) as (pending, version):
        if WIDTH[versions.ceiling(version, version.sources.all())] < WIDTH[version.visibility]:
            message = "Some of its evidence is now held, or has fewer readers than the skill."
            raise Conflict(message, code="EVIDENCE_NARROWER")
        activate(pending, version, Move.APPROVE)
    return Decision(seen.status, version)


def edit(
    *, actor: Actor, card: Card, content: str | None, description: str | None, summary: str | None
) -> Decision:
    seen = _access(actor, card, Move.EDIT)
    actor.require_may_add()
    if description is None and content is not None and (stated := front_matter(content)):
        description = stated.description
    elif description is not None:
        content = with_description(content or seen.content, description)
    edited = _next_version(
        actor,
        seen,
        content=content or seen.content,
        description=description or seen.description,
        metadata=seen.metadata | ({"summary": summary} if summary else {}),
    )
    with _deciding(actor, seen) as (pending, version):
        if edited.version.content_hash != version.content_hash:
            # What is served stays so until the edit is approved.
            if version.status != Status.ACTIVE:
                move(pending, version, Move.EDIT)
            version = versions.submit(pending, edited)
    return Decision(seen.status, version)


def _next_version(actor: Actor, old: SkillVersion, **changes: Any) -> versions.NewVersion:
    """It is the reviewer's, so no rollback of whoever proposed the old one reaches it."""
    sources = list(old.sources.all())
    fields = {name: getattr(old, name) for name in _KEPT_BY_AN_EDIT} | changes
    new = versions.prepare(old.skill.doc_id, sources, **fields, edited_by=actor.person or "tenant")
    return versions.NewVersion(new, sources, old.outcomes.all())


def restore(*, actor: Actor, card: Card, number: int | None) -> Decision:
    """Puts a version that is set aside back in the inbox: the latest, unless another is named.

    An earlier one returns as the next version. What is served stays so until that is approved.
    """
    require_reviewer(actor)
    known = selectors.history(actor, card.slug)
    seen = selectors.access_version(actor, card.slug, number) if number else known[0]
    _require_as_read(card, seen)
    require_start(seen, Move.RESTORE)
    again = _next_version(actor, seen)
    with _deciding(actor, seen) as (pending, version):
        if selectors.folder_is_taken(version.skill.folder, card.slug):
            raise Conflict("Another skill has its folder name now.", code="DOC_ID_TAKEN")
        later = version.skill.versions.filter(number__gt=version.number)
        if not later.exists():
            move(pending, version, Move.RESTORE)
        elif later.filter(status__in=LIVE, content_hash=again.version.content_hash).exists():
            raise Conflict("That version has been restored already.", code="WRONG_STATUS")
        else:
            version = versions.submit(pending, again)
    return Decision(seen.status, version)


def defer(*, actor: Actor, card: Card, reason: str | None) -> Decision:
    return _decide(actor, card, Move.DEFER, reason)


def quarantine(*, actor: Actor, card: Card, reason: str) -> Decision:
    return _decide(actor, card, Move.QUARANTINE, reason)


def reject(*, actor: Actor, card: Card, reason: str, cooloff_days: int | None) -> Decision:
    days = cooloff_days or factory_settings.current().rejection_cooloff_days
    return _decide(actor, card, Move.REJECT, reason, quiet_for=timedelta(days=days))


def _decide(
    actor: Actor, card: Card, how: Move, reason: str | None, quiet_for: timedelta | None = None
) -> Decision:
    seen = _access(actor, card, how)
    reason = reason and Screen("log").text(reason)
    with _deciding(actor, seen) as (pending, version):
        until = pending.now + quiet_for if quiet_for else None
        move(pending, version, how, reason=reason, quiet_until=until)
    return Decision(seen.status, version)


def _access(actor: Actor, card: Card, how: Move) -> SkillVersion:
    require_reviewer(actor)
    known = selectors.history(actor, card.slug)
    version = selectors.cards(actor).filter(skill__doc_id=card.slug).first()
    version = version or known.filter(status=Status.ACTIVE).first() or known[0]
    _require_as_read(card, version)
    require_start(version, how)
    return version


def _require_as_read(card: Card, version: SkillVersion) -> None:
    if card.content_hash not in (None, version.content_hash):
        raise Conflict("The skill has changed since you read it.", code="HASH_MISMATCH")


@contextmanager
def _deciding(actor: Actor, seen: SkillVersion) -> Iterator[tuple[Revision, SkillVersion]]:
    with revision(actor, Kind.SKILL) as pending:
        as_it_was = selectors.reviewable(actor).filter(id=seen.id, status=seen.status)
        later = seen.skill.versions.filter(number__gt=seen.number, status__in=OPEN)
        if (version := as_it_was.first()) is None or (seen.status in LIVE and later.exists()):
            raise Conflict(
                "Someone else has just changed this skill. Read it again.", code="WRONG_STATUS"
            )
        yield pending, version
