"""Records sign-ins and changes to how a person signs in, and tells them of the changes."""

from typing import Any

from allauth.account import signals as account
from allauth.account.adapter import get_adapter
from allauth.core import context
from allauth.mfa import signals as mfa
from allauth.socialaccount import signals as social
from django.contrib.auth.signals import user_login_failed
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.signals import post_save

from core.actor import Actor
from core.tenancy import current_tenant
from tenants import server_log
from tenants.models import Act, ServerEvent
from tenants.people import addresses, outbox
from tenants.people.models import Membership, Person

_CHANGES = {
    Act.PASSWORD_CHANGED,
    Act.PASSWORD_RESET,
    Act.TWO_FACTOR_ON,
    Act.TWO_FACTOR_OFF,
    Act.RECOVERY_CODES,
    Act.SSO_CONNECTED,
    Act.SSO_DISCONNECTED,
}
_SEEN_BY_TENANTS = {*_CHANGES, Act.SIGN_IN, Act.SIGN_IN_FAILED, Act.RESET_LINK}


def note(person: Person, act: Act, *, by: str | None = None, detail: str = "") -> None:
    request = context.request
    if by is None:
        by = server_log.HOST if request is None else person.email
    ip = "" if request is None else get_adapter().get_client_ip(request)
    server_log.record(act, person.email, by=by, detail=detail, ip=ip)
    if act in _CHANGES and outbox.is_on() and addresses.is_verified(person):
        outbox.post(person.email, "account_changed", change=act.label)


def own_events(person: Person) -> QuerySet[ServerEvent]:
    return ServerEvent.objects.filter(subject=person.email).order_by("-at")


def events_of_members(*, actor: Actor) -> QuerySet[ServerEvent]:
    """From the day that each joined the current tenant."""
    actor.require_tenant_admin()
    was_a_member = Membership.objects.filter(
        tenant=current_tenant(), person__email=OuterRef("subject"), created_at__lte=OuterRef("at")
    )
    return ServerEvent.objects.filter(Exists(was_a_member), act__in=_SEEN_BY_TENANTS).order_by(
        "-at"
    )


def listen() -> None:
    account.user_logged_in.connect(_signed_in)
    user_login_failed.connect(_wrong_password)
    # Not allauth's signals, which `changepassword` on the host does not send.
    post_save.connect(_saved, sender=Person)
    mfa.authentication_failed.connect(_wrong_code)
    mfa.authenticator_added.connect(_factor_added)
    mfa.authenticator_removed.connect(_factor_removed)
    mfa.authenticator_reset.connect(_codes_renewed)
    social.social_account_added.connect(_connected)
    social.social_account_removed.connect(_disconnected)


def _signed_in(user: Person, sociallogin: Any = None, **_: Any) -> None:
    note(user, Act.SIGN_IN, detail="By single sign-on" if sociallogin else "")


def _wrong_password(credentials: dict[str, Any], **_: Any) -> None:
    # Only for an account: what else is typed there may well be a password.
    if person := Person.objects.filter(email=str(credentials.get("email")).lower()).first():
        note(person, Act.SIGN_IN_FAILED, by="", detail="Wrong password")


def _wrong_code(user: Person, **_: Any) -> None:
    note(user, Act.SIGN_IN_FAILED, by="", detail="Wrong two-factor code")


def _saved(instance: Person, created: bool, **_: Any) -> None:
    # Django keeps a new password here until it has been saved.
    if not created and getattr(instance, "_password", None) is not None:
        note(instance, Act.PASSWORD_CHANGED)


def _factor_added(user: Person, authenticator: Any, **_: Any) -> None:
    if authenticator.type != "recovery_codes":
        note(user, Act.TWO_FACTOR_ON)


def _factor_removed(user: Person, authenticator: Any, **_: Any) -> None:
    if authenticator.type != "recovery_codes":
        note(user, Act.TWO_FACTOR_OFF)


def _codes_renewed(user: Person, **_: Any) -> None:
    note(user, Act.RECOVERY_CODES)


def _connected(sociallogin: Any, **_: Any) -> None:
    note(sociallogin.user, Act.SSO_CONNECTED)


def _disconnected(socialaccount: Any, **_: Any) -> None:
    note(socialaccount.user, Act.SSO_DISCONNECTED)
