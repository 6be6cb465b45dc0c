"""From a signed-in person to the actor that services take."""

from dataclasses import replace
from typing import Any

from core.actor import Actor, Credential
from core.errors import Forbidden, NotFound
from tenants.models import Tenant
from tenants.people.models import Membership, Person, Role

_RIGHTS: dict[str, dict[str, Any]] = {
    Role.OWNER: {"manages_people": True},
    Role.ADMIN: {},
    Role.REVIEWER: {"administers": False, "reviews": True},
    Role.AUDITOR: {"read_only": True},
}
ISSUING_ROLES = (Role.OWNER, Role.ADMIN)


def memberships_of(person: Person) -> list[Membership]:
    return list(person.memberships.select_related("tenant__plan").order_by("tenant__slug"))


def as_operator(person: Person) -> Actor:
    if not person.is_operator:
        raise Forbidden("This is for the server's operators.", code="ADMIN_REQUIRED")
    return Actor(Credential.OPERATOR, person=person.email, manages_people=True)


def in_tenant(person: Person, memberships: list[Membership], slug: str) -> tuple[Tenant, Actor]:
    """To anyone else, a tenant is as one that does not exist."""
    own = next((each for each in memberships if each.tenant.slug == slug), None)
    reveals = frozenset(own.reveals if own else ())
    if person.is_operator:
        if tenant := Tenant.objects.select_related("plan").filter(slug=slug).first():
            return tenant, replace(as_operator(person), reveals=reveals)
    elif own:
        rights = _RIGHTS[own.role]
        return own.tenant, Actor(Credential.PERSON, person=person.email, reveals=reveals, **rights)
    raise NotFound("No such tenant.")


def require_owner(actor: Actor) -> None:
    if not actor.manages_people:
        raise Forbidden("This needs the tenant's owner role.", code="OWNER_REQUIRED")


def as_member(member: Membership) -> Actor:
    """For work that is done on a member's behalf, while they are away."""
    rights = _RIGHTS[member.role]
    return Actor(Credential.PERSON, member.tenant.slug, person=member.person.email, **rights)
