"""Links that set a new password. One that is mailed also proves the address."""

import secrets
from datetime import timedelta

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone
from django_tenants.utils import tenant_context

from audit import services as audit
from core.actor import Actor, Credential
from core.errors import Forbidden, NotFound
from tenants.keys import digest_of
from tenants.models import Act
from tenants.people import account_events, addresses, members, outbox
from tenants.people.models import Person, ResetLink, Role

LIFETIME = timedelta(days=1)


def _new_link(person: Person, shown_to: Person | None = None) -> str:
    token, now = secrets.token_urlsafe(32), timezone.now()
    ResetLink.objects.filter(expires_at__lte=now).delete()
    if shown_to:
        ResetLink.objects.filter(person=person).exclude(shown_to=None).delete()
    ResetLink.objects.create(
        digest=digest_of(token), person=person, shown_to=shown_to, expires_at=now + LIFETIME
    )
    return f"/console/reset/{token}"


def _may_be_mailed(person: Person) -> bool:
    """An operator may have typed any address, and its owner must not get the server by that."""
    return not person.is_operator or addresses.is_verified(person)


@transaction.atomic
def mail_link(email: str, template: str = "reset") -> bool:
    """False if the address has no account, which the one who asked must not be told."""
    if (person := Person.objects.filter(email=email.lower()).first()) is None:
        return False
    outbox.post(person.email, template, link=_new_link(person) if _may_be_mailed(person) else None)
    return True


def may_reset(maker: Person, person: Person) -> bool:
    """Whoever sees the link can take the account, so it must open nothing that they lack."""
    if maker.is_operator:
        return True
    tenants = [each.tenant_id for each in person.memberships.all()]
    if person.is_operator or len(tenants) != 1:
        return False
    return maker.memberships.filter(tenant=tenants[0], role=Role.OWNER).exists()


def goes_by_mail(person: Person) -> bool:
    return outbox.is_on() and addresses.is_verified(person)


@transaction.atomic
def make_link(*, actor: Actor, person: Person) -> str | None:
    """None if it went to the person's verified address instead."""
    maker = Person.objects.get(email=actor.person)
    if not may_reset(maker, person):
        raise Forbidden(
            "They are an operator or belong to another tenant too, so only an operator can reset"
            " their password.",
            code="ADMIN_REQUIRED",
        )
    account_events.note(person, Act.RESET_LINK, by=maker.email)
    if actor.tenant_id:
        audit.record(actor, "reset", "member", person.email)
    if goes_by_mail(person):
        mail_link(person.email)
        return None
    return _new_link(person, shown_to=maker)


def find(token: str) -> ResetLink:
    usable = ResetLink.objects.filter(digest=digest_of(token), expires_at__gt=timezone.now())
    link = usable.select_related("person", "shown_to").first()
    if link is None or not _still_holds(link):
        raise _spent()
    return link


def _still_holds(link: ResetLink) -> bool:
    """The person may have gained a role since the link was made, or its maker lost theirs."""
    if link.shown_to is None:
        return _may_be_mailed(link.person)
    return may_reset(link.shown_to, link.person) and not goes_by_mail(link.person)


def _spent() -> NotFound:
    return NotFound("This link has been used, has expired, or was replaced. Ask for a new one.")


def may_start_afresh(link: ResetLink) -> bool:
    """Whether the address's owner has come upon an account that someone else may have made."""
    return link.shown_to is None and not addresses.is_verified(link.person)


@transaction.atomic
def reset(token: str, *, password: str, afresh: bool = False) -> Person:
    """Every session of the account ends, since each is tied to its password."""
    person = Person.objects.select_for_update(no_key=True).get(id=find(token).person_id)
    link = find(token)
    actor = Actor(Credential.PERSON, person=person.email)
    was_verified = addresses.is_verified(person)
    if afresh and may_start_afresh(link):
        _start_afresh(actor, person)
    Person.objects.filter(id=person.id).update(password=make_password(password))
    if not was_verified:
        # Whoever held the account may have left themselves other ways in.
        SocialAccount.objects.filter(user=person).delete()
        members.end_grants(actor, person.email)
    others = ResetLink.objects.filter(person=person)
    # A link that was shown ends no mailed one, or its maker could keep the address's owner out.
    (others.exclude(shown_to=None) if link.shown_to else others).delete()
    detail = f"By a link from {link.shown_to.email}" if link.shown_to else "By a mailed link"
    account_events.note(person, Act.PASSWORD_RESET, detail=detail)
    if link.shown_to:
        addresses.set_verified(person, False)
    elif not Authenticator.objects.filter(user=person).exists():
        # With a second factor, the mailbox alone does not show who holds the account.
        addresses.set_verified(person)
    return person


def _start_afresh(actor: Actor, person: Person) -> None:
    """The second factor goes only with all that it guarded."""
    Authenticator.objects.filter(user=person).delete()
    for member in person.memberships.select_related("tenant").order_by("tenant"):
        member.delete()
        members.invitations_by(person.email, member.tenant).delete()
        with tenant_context(member.tenant):
            change = {"role": [member.role, None], "reason": "address_reclaimed"}
            audit.record(actor, "delete", "member", person.email, **change)
    account_events.note(person, Act.STARTED_AFRESH)
