"""An address is verified once the account's holder has shown that they read its mail.

Until then it is only what an inviter typed, and the account may be in anyone's hands.
"""

from allauth.account.models import EmailAddress, EmailConfirmationHMAC
from django.db import transaction

from core.errors import NotFound
from tenants import server_log
from tenants.models import Act
from tenants.people import outbox
from tenants.people.models import Person


def is_verified(person: Person) -> bool:
    return bool(EmailAddress.objects.filter(user=person, verified=True).exists())


def _address_of(person: Person) -> EmailAddress:
    own = {"user": person, "email": person.email}
    return EmailAddress.objects.get_or_create(**own, defaults={"primary": True})[0]


def set_verified(person: Person, verified: bool = True) -> None:
    address = _address_of(person)
    if verified and not address.verified:
        server_log.record(Act.ADDRESS_VERIFIED, person.email, by=person.email)
    EmailAddress.objects.filter(pk=address.pk).update(verified=verified)


@transaction.atomic
def ask_to_verify(person: Person) -> None:
    outbox.post(person.email, "verify", key=EmailConfirmationHMAC(_address_of(person)).key)


def require_own_key(person: Person, key: str) -> None:
    """Or the mailbox's owner could be led to vouch for an account that someone else holds."""
    found = EmailConfirmationHMAC.from_key(key)
    if found is None or found.email_address.user_id != person.id:
        raise NotFound("This link has been used, has expired, or is for another account.")
