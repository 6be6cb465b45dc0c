"""Every read of skills starts here. An agent is only ever given what is served."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.actor import Actor
from core.errors import NotFound
from governance import access
from governance.models import Visibility
from skills.models import LIVE, OPEN, Skill, SkillVersion, Status
from skills.policy import factory_settings


def _is_served() -> Q:
    is_reviewed = Q(approved_at__isnull=False) if factory_settings.current().enabled else Q()
    return Q(status=Status.ACTIVE) & is_reviewed


def _versions(actor: Actor, action: access.Action) -> QuerySet[SkillVersion]:
    return SkillVersion.objects.filter(access.permitted(actor, action)).select_related("skill")


def _siblings() -> QuerySet[SkillVersion]:
    return SkillVersion.objects.filter(skill=OuterRef("skill"))


def served(actor: Actor, action: access.Action = access.Action.BROWSE) -> QuerySet[SkillVersion]:
    return _versions(actor, action).filter(_is_served())


def installable(actor: Actor, fleet_id: str | None) -> QuerySet[SkillVersion]:
    versions = served(actor)
    if fleet_id is not None:
        access.require_fleet_readable(actor, fleet_id)
        versions = versions.filter(
            Q(fleet_id=fleet_id) | Q(fleet_id=None) | Q(visibility=Visibility.ORG)
        )
    return versions.order_by("skill__doc_id")


def current(actor: Actor, action: access.Action) -> QuerySet[SkillVersion]:
    """One version of each skill: the served one or, for a reviewer, failing that the latest."""
    if actor.agent is not None or not actor.administers:
        return served(actor, action)
    ahead = _siblings().filter(_is_served() | Q(status__in=LIVE, number__gt=OuterRef("number")))
    is_latest = ~Exists(_siblings().filter(number__gt=OuterRef("number")))
    stands = Q(status__in=LIVE) | Q(
        is_latest, ~Exists(_siblings().filter(status__in=LIVE)), status=Status.REJECTED
    )
    return _versions(actor, action).filter(_is_served() | Q(stands, ~Exists(ahead)))


def access_current(actor: Actor, doc_id: str) -> SkillVersion:
    return _named(current(actor, access.Action.READ), doc_id)


def access_served(actor: Actor, doc_id: str) -> SkillVersion:
    return _named(served(actor, access.Action.READ), doc_id)


def _named(versions: QuerySet[SkillVersion], doc_id: str) -> SkillVersion:
    found = versions.filter(skill__doc_id=doc_id).first()
    if found is None:
        raise NotFound("No such skill.")
    return found


def cards(actor: Actor) -> QuerySet[SkillVersion]:
    """Of each skill, the latest version that waits for a person."""
    actor = actor.as_reviewer()
    later = _siblings().filter(status__in=OPEN, number__gt=OuterRef("number"))
    return _versions(actor, access.Action.READ).filter(~Exists(later), status__in=OPEN)


def history(actor: Actor, doc_id: str) -> QuerySet[SkillVersion]:
    """Newest first."""
    actor = actor.as_reviewer()
    if not Skill.objects.filter(doc_id=doc_id).exists():
        raise NotFound("No such skill.")
    return _versions(actor, access.Action.READ).filter(skill__doc_id=doc_id).order_by("-number")


def folder_is_taken(folder: str, doc_id: str) -> bool:
    live = SkillVersion.objects.filter(skill__folder=folder, status__in=LIVE)
    return live.exclude(skill__doc_id=doc_id).exists()
