"""django-allauth, with its own sign-up shut: accounts begin in `invitations` and `sign_up`."""

import base64
import secrets
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect

from core.encryption import decrypt, encrypt
from core.errors import Conflict, FleetloreError, Forbidden
from tenants.people import invitations, sign_up
from tenants.people.models import Invitation, Person


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(
        self,
        request: HttpRequest,
        level: int,
        template: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        # The page itself shows that one has signed in or out.
        if not (template or "").startswith("account/messages/logged_"):
            super().add_message(request, level, template, *args, **kwargs)


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    """An address alone never leads to an existing account: its holder connects the two."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return True

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        if sociallogin.is_existing or sociallogin.state.get("process") == "connect":
            return
        try:
            invitation = _invitation_for(request, sociallogin)
        except FleetloreError as error:
            messages.error(request, error.message)
            raise ImmediateHttpResponse(redirect("account_login")) from None
        if invitation and not sociallogin.user.email:
            # Never `preferred_username`, which looks like an address but which nobody vouches for.
            sociallogin.user.email = invitation.email
            sociallogin.email_addresses = [EmailAddress(email=invitation.email, primary=True)]

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> Person:
        invitation = _invitation_for(request, sociallogin)
        sociallogin.user.email = sociallogin.user.email.lower()
        person: Person = super().save_user(request, sociallogin, form)
        if invitation:
            invitations.accept(invitation, person)
        return person


def _invitation_for(request: HttpRequest, sociallogin: Any) -> Invitation | None:
    """None for someone who may sign up without one."""
    token = request.session.get(invitations.SESSION_KEY)
    invitation = invitations.find(token) if token else None
    if not (email := sociallogin.user.email or (invitation and invitation.email)):
        raise Forbidden(
            "Your identity provider did not send an email address. Ask for an invitation to your"
            " address, and open it."
        )
    if Person.objects.filter(email=email.lower()).exists():
        raise Conflict("Sign in with your password, then connect single sign-on to your account.")
    if invitation:
        invitations.require_invitee(invitation, email)
    elif not (sign_up.is_open() and any(each.verified for each in sociallogin.email_addresses)):
        raise Forbidden("You have no account here. Ask an owner for an invitation, and open it.")
    return invitation


class TwoFactorAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        # An empty secret would give codes that anyone could work out.
        return decrypt(encrypted_text) or base64.b32encode(secrets.token_bytes(20)).decode()
