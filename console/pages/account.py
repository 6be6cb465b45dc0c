"""A person's own account: its address, its password and the mail that it gets."""

from typing import Any

from allauth.account.adapter import get_adapter
from django import forms
from django.contrib import messages
from django.contrib.auth import logout
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from console.entrance import EmailForm, Entrance, NewPassword, spend
from console.forms import Amendment, Form
from core.errors import Conflict
from tenants.people import account_events, addresses, members, outbox, resets, roles, sign_up
from tenants.people.models import Digests, Membership, Notices

_CHOICES = {"notices": ("tell me what waits", Notices), "digests": ("send a digest", Digests)}


class MailForm(Amendment):
    def __init__(self, data: Any, memberships: list[Membership]) -> None:
        super().__init__(data)
        for member in memberships:
            for name, (label, choices) in _CHOICES.items():
                self.fields[f"{name}-{member.tenant.slug}"] = forms.ChoiceField(
                    label=f"{member.tenant.slug}: {label}",
                    choices=choices,
                    initial=getattr(member, name),
                    # A page that was opened before they joined this tenant sends nothing for it.
                    required=False,
                    show_hidden_initial=True,
                )


class Account(Entrance):
    title = "Your account"
    template = "console/entrance/account.html"

    def load(self) -> None:
        self.memberships = roles.memberships_of(self.person)

    def context(self) -> dict[str, Any]:
        events = Paginator(account_events.own_events(self.person), 10)
        return {
            "sends_mail": outbox.is_on(),
            "is_verified": addresses.is_verified(self.person),
            "may_sign_up": sign_up.is_open() and self.person.signed_up_at is None,
            "listed": events.get_page(self.request.GET.get("page")),
        }

    def make_form(self, data: Any) -> Form:
        return MailForm(data, self.memberships)

    def act(self, form: Form) -> HttpResponse:
        for member in self.memberships:
            given = {name: form.cleaned_data[f"{name}-{member.tenant.slug}"] for name in _CHOICES}
            members.choose_mail(member, **{name: value for name, value in given.items() if value})
        messages.success(self.request, "Saved.")
        return redirect("account")


class AskToVerify(Entrance):
    title = "Verify your address"
    submit = "Mail me a link"

    def load(self) -> None:
        if not outbox.is_on():
            raise Conflict("This server sends no mail, so it cannot verify an address.")
        if addresses.is_verified(self.person):
            raise Conflict("Your address is verified already.")

    def act(self, form: Form) -> HttpResponse:
        spend(self.request, "ask_to_verify")
        addresses.ask_to_verify(self.person)
        return self.check_your_mail(f"A link is on its way to {self.person.email}.")


class Verify(Entrance):
    title = "Verify your address"
    submit = "Verify"

    def load(self) -> None:
        addresses.require_own_key(self.person, self.kwargs["key"])
        self.intro = f"Confirm that {self.person.email} is yours."

    def act(self, form: Form) -> HttpResponse:
        addresses.set_verified(self.person)
        messages.success(self.request, "Your address is verified.")
        return redirect("account")


class AskForReset(Entrance):
    title = "Reset your password"
    form_class = EmailForm
    submit = "Mail me a link"

    def get(self, request: HttpRequest) -> HttpResponse:
        return super().get(request) if outbox.is_on() else render(request, "console/no_email.html")

    def act(self, form: Form) -> HttpResponse:
        if not outbox.is_on():
            raise Conflict("This server sends no mail. Ask an owner or an operator for a link.")
        spend(self.request, "ask_for_reset", email := form.cleaned_data["email"])
        resets.mail_link(email)
        return self.check_your_mail(f"If {email} has an account, a link is on its way to it.")


class ResetForm(Form):
    password = NewPassword(label="New password")


class ReclaimForm(ResetForm):
    maker = forms.ChoiceField(
        label="Did you make this account?",
        widget=forms.RadioSelect,
        choices={
            "me": "Yes: keep its roles, and its two-factor sign-in if it has one",
            "other": "No: start afresh, with none of its roles and no two-factor sign-in",
        },
    )

    field_order = ["maker"]


class Reset(Entrance):
    title = "Choose a new password"
    submit = "Set the password"

    def load(self) -> None:
        link = resets.find(self.kwargs["token"])
        self.form_class = ResetForm
        self.intro = f"For {link.person.email}. The account is then signed out everywhere."
        if resets.may_start_afresh(link):
            self.form_class = ReclaimForm
            tenants = ", ".join(each.tenant.slug for each in roles.memberships_of(link.person))
            self.intro += (
                " Its address was never verified, so someone else may have made it."
                f" It belongs to {tenants or 'no tenant'}."
            )

    def act(self, form: Form) -> HttpResponse:
        given = form.cleaned_data
        person = resets.reset(
            self.kwargs["token"], password=given["password"], afresh=given.get("maker") == "other"
        )
        # As allauth's own reset does, so that guesses at the old password do not lock them out.
        get_adapter()._delete_login_attempts_cached_email(self.request, email=person.email)
        logout(self.request)
        messages.success(self.request, "Your password is set. Sign in with it.")
        # Not straight to the sign-in page, which `acts_once` takes for a form that was turned away.
        return redirect("sign_up_signed_in" if "sign-up" in self.request.GET else "console:index")
