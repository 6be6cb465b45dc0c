"""Every read of skills starts here. An agent is only ever given what is served."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.actor import Actor
from core.errors import NotFound
from governance import access
from governance.models import Visibility
from memory.in_service import NOT_GONE
from memory.models import Memory
from skills.models import LIVE, OPEN, SkillVersion, Status

_SERVED = Q(status=Status.ACTIVE)
_WAITING = Q(status__in=OPEN) | Q(status=Status.ACTIVE, approved_at=None)


def _versions(actor: Actor, action: access.Action) -> QuerySet[SkillVersion]:
    return SkillVersion.objects.filter(access.granted(actor, action)).select_related("skill")


def _siblings() -> QuerySet[SkillVersion]:
    return SkillVersion.objects.filter(skill=OuterRef("skill"))


def served(actor: Actor, action: access.Action = access.Action.BROWSE) -> QuerySet[SkillVersion]:
    return _versions(actor, action).filter(_SERVED)


def served_to_anyone() -> QuerySet[SkillVersion]:
    """For a caller that applies several agents' grants itself."""
    return SkillVersion.objects.filter(_SERVED)


def installable(actor: Actor, fleet_id: str | None) -> QuerySet[SkillVersion]:
    versions = served(actor)
    if fleet_id is not None:
        access.require_fleet_readable(actor, fleet_id)
    return for_fleet(versions, fleet_id).order_by("skill__doc_id")


def for_fleet(versions: QuerySet[SkillVersion], fleet_id: str | None) -> QuerySet[SkillVersion]:
    """That fleet's, and those for every fleet."""
    if fleet_id is None:
        return versions
    return versions.filter(Q(fleet_id=fleet_id) | Q(fleet_id=None) | Q(visibility=Visibility.ORG))


def current(actor: Actor, action: access.Action) -> QuerySet[SkillVersion]:
    """One version of each skill: the served one or, for a reviewer, failing that the latest."""
    if actor.agent is not None or not actor.administers:
        return served(actor, action)
    ahead = _siblings().filter(_SERVED | Q(status__in=LIVE, number__gt=OuterRef("number")))
    is_latest = ~Exists(_siblings().filter(number__gt=OuterRef("number")))
    stands = Q(status__in=LIVE) | Q(
        is_latest, ~Exists(_siblings().filter(status__in=LIVE)), status=Status.REJECTED
    )
    return _versions(actor, action).filter(_SERVED | Q(stands, ~Exists(ahead)))


def access_current(actor: Actor, doc_id: str) -> SkillVersion:
    return _named(current(actor, access.Action.READ), doc_id)


def access_served(actor: Actor, doc_id: str) -> SkillVersion:
    return _named(served(actor, access.Action.READ), doc_id)


def _named(versions: QuerySet[SkillVersion], doc_id: str) -> SkillVersion:
    found = versions.filter(skill__doc_id=doc_id).first()
    if found is None:
        raise NotFound("No such skill.")
    return found


def reviewable(actor: Actor) -> QuerySet[SkillVersion]:
    """A card shows a reviewer nothing that their role may not read. Forge's quote their sources."""
    actor.as_reviewer()
    versions = _versions(actor, access.Action.READ)
    if actor.administers:
        return versions
    # Held memories are theirs to read, in the review queue.
    readable = Q(access.permitted(actor, access.Action.READ), NOT_GONE)
    hidden = Memory.objects.filter(~readable, skill_versions=OuterRef("id"))
    return versions.exclude(Exists(hidden), source="forge")


def cards(actor: Actor) -> QuerySet[SkillVersion]:
    """Of each skill, the latest version that waits for a person."""
    later = _siblings().filter(_WAITING, number__gt=OuterRef("number"))
    return reviewable(actor).filter(_WAITING, ~Exists(later))


def closed(actor: Actor) -> QuerySet[SkillVersion]:
    """Of each skill, its latest version, if that was rejected or if the skill is retired."""
    is_retired = Q(~Exists(_siblings().filter(status__in=LIVE)), status=Status.DEPRECATED)
    is_latest = ~Exists(_siblings().filter(number__gt=OuterRef("number")))
    return reviewable(actor).filter(is_latest, is_retired | Q(status=Status.REJECTED))


def history(actor: Actor, doc_id: str) -> QuerySet[SkillVersion]:
    """Newest first."""
    versions = reviewable(actor).filter(skill__doc_id=doc_id).order_by("-number")
    if not versions.exists():
        raise NotFound("No such skill.")
    return versions


def access_version(actor: Actor, doc_id: str, number: int) -> SkillVersion:
    if version := history(actor, doc_id).filter(number=number).first():
        return version
    raise NotFound("No such version.")


def own_proposal(actor: Actor, doc_id: str) -> SkillVersion | None:
    waiting = _versions(actor, access.Action.READ).filter(skill__doc_id=doc_id, status__in=OPEN)
    return waiting.filter(proposed_by=actor.agent_id).last() if actor.agent else None


def folder_is_taken(folder: str, doc_id: str) -> bool:
    live = SkillVersion.objects.filter(skill__folder=folder, status__in=LIVE)
    return live.exclude(skill__doc_id=doc_id).exists()
