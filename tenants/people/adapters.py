"""django-allauth, with no open sign-up and no e-mail."""

import base64
import secrets
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect

from core.encryption import decrypt, encrypt
from core.errors import Conflict, FleetloreError, Forbidden
from tenants.people import invitations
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
            _invitation_for(request, sociallogin.user.email)
        except FleetloreError as error:
            messages.error(request, error.message)
            raise ImmediateHttpResponse(redirect("account_login")) from None

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> Person:
        invitation = _invitation_for(request, sociallogin.user.email)
        sociallogin.user.email = sociallogin.user.email.lower()
        person: Person = super().save_user(request, sociallogin, form)
        invitations.accept(invitation, person)
        return person


def _invitation_for(request: HttpRequest, email: str | None) -> Invitation:
    if not email:
        raise Forbidden("Your identity provider did not send an email address.")
    if Person.objects.filter(email=email.lower()).exists():
        raise Conflict("Sign in with your password, then connect single sign-on to your account.")
    if not (token := request.session.get(invitations.SESSION_KEY)):
        raise Forbidden("You have no account here. Ask an owner for an invitation, and open it.")
    invitations.require_invitee(invitation := invitations.find(token), email)
    return invitation


class TwoFactorAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        # An empty secret would give codes that anyone could work out.
        return decrypt(encrypted_text) or base64.b32encode(secrets.token_bytes(20)).decode()
