"""The way to a role in another's tenant: a link that works once. Only its digest is kept."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any
from uuid import UUID

from allauth.account.models import EmailAddress
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django_tenants.utils import tenant_context

from audit import services as audit
from core.actor import Actor, Credential
from core.errors import Conflict, Forbidden, NotFound
from core.tenancy import current_tenant
from tenants import server_log
from tenants.models import Act
from tenants.people import addresses, outbox
from tenants.people.models import Invitation, Membership, Person, Role
from tenants.people.roles import require_owner

LIFETIME = timedelta(days=7)
SESSION_KEY = "invitation"
ANYONE = "whoever opens the printed link"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _new_link(**terms: Any) -> str:
    """It takes the place of any earlier link for the same person and place."""
    token = secrets.token_urlsafe(32)
    Invitation.objects.filter(tenant=terms.get("tenant"), email=terms.get("email")).delete()
    Invitation.objects.create(digest=_digest(token), expires_at=timezone.now() + LIFETIME, **terms)
    # Not `reverse`, which would have every start import all views once more.
    return f"/console/join/{token}"


def _deliver(email: str, **terms: Any) -> str | None:
    """The link, for the inviter to pass on. With mail, only its addressee ever sees it."""
    link = _new_link(email=email, is_mailed=outbox.is_on(), **terms)
    if not outbox.is_on():
        return link
    outbox.post(email, "invitation", link=link, **terms)
    return None


@transaction.atomic
def link_for_operator() -> str:
    """For whoever can run commands on the host."""
    server_log.record(Act.OPERATOR_INVITED, ANYONE, by=server_log.HOST)
    return _new_link()


@transaction.atomic
def invite_operator(*, actor: Actor, email: str) -> str | None:
    actor.require_operator()
    if Person.objects.filter(email=email.lower(), is_operator=True).exists():
        raise Conflict("They are an operator already.")
    server_log.record(Act.OPERATOR_INVITED, email.lower(), by=actor)
    return _deliver(email.lower(), invited_by=actor.person)


def operator_invitations(*, actor: Actor) -> QuerySet[Invitation]:
    actor.require_operator()
    return _usable().filter(tenant=None).order_by("email")


@transaction.atomic
def withdraw_from_operator(*, actor: Actor, invitation_id: UUID) -> None:
    if (invitation := operator_invitations(actor=actor).filter(id=invitation_id).first()) is None:
        raise NotFound("No such invitation.")
    invitation.delete()
    server_log.record(Act.OPERATOR_UNINVITED, invitation.email or ANYONE, by=actor)


@transaction.atomic
def invite(*, actor: Actor, email: str, role: Role) -> str | None:
    require_owner(actor)
    tenant, email = current_tenant(), email.lower()
    if Membership.objects.filter(tenant=tenant, person__email=email).exists():
        raise Conflict("They are a member already. Change their role instead.")
    link = _deliver(email, tenant=tenant, role=role, invited_by=actor.person)
    audit.record(actor, "invite", "member", email, role=role)
    return link


def open_invitations(*, actor: Actor) -> QuerySet[Invitation]:
    actor.require_tenant_admin()
    return _usable().filter(tenant=current_tenant()).order_by("email")


@transaction.atomic
def withdraw(*, actor: Actor, invitation_id: UUID) -> None:
    require_owner(actor)
    if (invitation := open_invitations(actor=actor).filter(id=invitation_id).first()) is None:
        raise NotFound("No such invitation.")
    invitation.delete()
    audit.record(actor, "uninvite", "member", invitation.email)


def _usable() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def find(token: str) -> Invitation:
    if (invitation := _usable().filter(digest=_digest(token)).first()) is None:
        raise _spent()
    return invitation


def _spent() -> NotFound:
    return NotFound("This link has been used, has expired, or was replaced. Ask for a new one.")


def require_invitee(invitation: Invitation, email: str) -> None:
    if invitation.email not in (None, email.lower()):
        raise Forbidden(f"This invitation is for {invitation.email}, not {email}.")


@transaction.atomic
def new_account(email: str, password: str) -> Person:
    person = Person(email=email.lower())
    person.set_password(password)
    try:
        person.save()
    except IntegrityError:
        raise Conflict(
            "This address has an account. Sign in first, then open the link. If you have lost its"
            " password or never made it, reset the password from the sign-in page."
        ) from None
    EmailAddress.objects.create(user=person, email=person.email, primary=True)
    return person


@transaction.atomic
def sign_up(invitation: Invitation, *, email: str, password: str) -> Person:
    accept(invitation, person := new_account(email, password))
    return person


@transaction.atomic
def accept(invitation: Invitation, person: Person) -> None:
    require_invitee(invitation, person.email)
    if not _usable().filter(id=invitation.id).delete()[0]:
        raise _spent()
    if invitation.is_mailed:
        addresses.set_verified(person)
    if (tenant := invitation.tenant) is None:
        person.is_operator = True
        person.save(update_fields=["is_operator"])
        inviter = invitation.invited_by or server_log.HOST
        server_log.record(Act.OPERATOR_ADDED, person.email, by=inviter)
        return
    Membership.objects.get_or_create(
        person=person, tenant=tenant, defaults={"role": str(invitation.role)}
    )
    actor = Actor(Credential.PERSON, tenant.slug, person=person.email)
    with tenant_context(tenant):
        audit.record(actor, "join", "member", person.email, role=invitation.role)
