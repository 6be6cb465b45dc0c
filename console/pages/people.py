from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse

from console.entrance import EmailForm, spend
from console.forms import Amendment, Form, NameForm, RevealRights
from console.rights import Right
from console.views import FormPage, Page, one
from tenants.models import Tenant
from tenants.people import account_events, invitations, members, outbox, resets
from tenants.people.models import Person, Role


class People(Page):
    title = "People"
    section = "people"
    template = "console/people.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        everyone = members.members(actor=self.actor).prefetch_related(
            "person__authenticator_set", "person__emailaddress_set"
        )
        return {
            "members": everyone,
            "sends_mail": outbox.is_on(),
            "invitations": invitations.open_invitations(actor=self.actor),
        }


class MakesALink(FormPage):
    form_class: type[Form] = EmailForm

    def load(self) -> None:
        self.submit = "Send the invitation" if outbox.is_on() else "Make the link"

    def post(self, request: HttpRequest) -> HttpResponseBase:
        if outbox.is_on() and not self.person.is_operator:
            spend(request, "mail_a_link")
        return super().post(request)

    def hand_over(self, email: str, link: str | None, lasts: str = "seven days") -> HttpResponse:
        if link is None:
            return self.done(f"The link is on its way to {email}.", self.back())
        note = f"Send it to them yourself. It works once, for {lasts}, and is not shown again."
        return self.show_once(
            f"The link for {email}", self.absolute(link), note, onward=self.back()
        )


class InviteForm(EmailForm):
    role = forms.ChoiceField(choices=Role, widget=forms.RadioSelect)


class Invite(MakesALink):
    title = "Invite someone"
    section = "people"
    right = Right.OWN
    form_class = InviteForm

    def initial(self) -> dict[str, Any]:
        return {"role": self.request.GET.get("role", Role.REVIEWER)}

    def act(self, form: Form) -> HttpResponse:
        email = form.cleaned_data["email"]
        link = invitations.invite(
            actor=self.actor, email=email, role=Role(form.cleaned_data["role"])
        )
        return self.hand_over(email, link)


class RoleForm(Amendment, RevealRights):
    role = forms.ChoiceField(
        choices=[*Role.choices, ("none", "None: remove them from this tenant")],
        widget=forms.RadioSelect,
    )


def _invited_by(email: str, tenant: Tenant | None = None) -> str:
    return ", ".join(str(each.email) for each in members.invitations_by(email, tenant))


def _cancelled(invited: str) -> str:
    return f" Their invitations of {invited} are cancelled." if invited else ""


class ChangeMember(FormPage):
    section = "people"
    right = Right.OWN
    form_class = RoleForm

    def load(self) -> None:
        self.member = members.access_member(actor=self.actor, member_id=self.kwargs["member_id"])
        self.title = self.member.person.email
        is_owner = self.member.role == Role.OWNER
        self.invited = _invited_by(self.title, self.member.tenant) if is_owner else ""
        if self.invited:
            self.intro = f"Any role but owner cancels their invitations of {self.invited}."

    def initial(self) -> dict[str, Any]:
        return {"role": self.member.role, "reveals": self.member.reveals}

    @transaction.atomic
    def act(self, form: Form) -> HttpResponse:
        role, kinds = form.cleaned_data["role"], form.cleaned_data["reveals"]
        members.set_reveals(actor=self.actor, member_id=self.member.id, kinds=kinds)
        members.set_role(
            actor=self.actor, member_id=self.member.id, role=None if role == "none" else Role(role)
        )
        is_self = self.member.person == self.person
        cancelled = _cancelled(self.invited if role != Role.OWNER else "")
        return self.done(f"Saved.{cancelled}", reverse("console:index") if is_self else self.back())


class Uninvite(FormPage):
    section = "people"
    right = Right.OWN
    intro = "Its link stops working."
    submit = "Withdraw"

    def load(self) -> None:
        invited = invitations.open_invitations(actor=self.actor)
        found = one(invited.filter(id=self.kwargs["invitation_id"]), "invitation")
        self.title = f"Withdraw the invitation of {found.email}?"

    def act(self, form: Form) -> HttpResponse:
        invitations.withdraw(actor=self.actor, invitation_id=self.kwargs["invitation_id"])
        return self.done("Withdrawn.", self.back())


class ResetMember(MakesALink):
    section = "people"
    right = Right.OWN
    form_class = Form

    def find(self) -> Person:
        return members.access_member(actor=self.actor, member_id=self.kwargs["member_id"]).person

    def load(self) -> None:
        self.subject = self.find()
        self.title = f"Reset the password of {self.subject.email}?"
        if resets.goes_by_mail(self.subject):
            self.intro = "They get a link by mail. Their password holds until they use it."
            self.submit = "Send the link"
        else:
            self.intro = (
                "Whoever opens the link can choose their password, so give it only to them."
            )
            self.submit = "Make the link"

    def act(self, form: Form) -> HttpResponse:
        link = resets.make_link(actor=self.actor, person=self.subject)
        return self.hand_over(self.subject.email, link, "a day")


class SignIns(Page):
    title = "Sign-ins"
    section = "people"
    template = "console/operator/log.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        return {"listed": self.paged(account_events.events_of_members(actor=self.actor))}


class Operators(Page):
    title = "Operators"
    section = "operators"
    template = "console/operator/operators.html"

    def context(self) -> dict[str, Any]:
        return {
            "operators": members.operators(actor=self.actor).prefetch_related("authenticator_set"),
            "invitations": invitations.operator_invitations(actor=self.actor),
        }


class InviteOperator(MakesALink):
    title = "Invite an operator"
    section = "operators"
    intro = "An operator manages tenants and plans, and can enter every tenant."

    def act(self, form: Form) -> HttpResponse:
        email = form.cleaned_data["email"]
        link = invitations.invite_operator(actor=self.actor, email=email)
        return self.hand_over(email, link)


class RemoveOperator(FormPage):
    section = "operators"
    intro = "They keep their account, and any roles that they have in tenants."
    submit = "Remove"
    is_dangerous = True

    def load(self) -> None:
        operators = members.operators(actor=self.actor)
        found = one(operators.filter(id=self.kwargs["person_id"]), "operator")
        self.title = f"Remove the operator {found.email}?"
        self.invited = _invited_by(found.email)
        if self.invited:
            self.intro += f" This cancels their invitations of {self.invited}."

    def act(self, form: Form) -> HttpResponse:
        members.remove_operator(actor=self.actor, person_id=self.kwargs["person_id"])
        is_self = self.kwargs["person_id"] == self.person.id
        return self.done(
            f"Removed.{_cancelled(self.invited)}",
            reverse("console:index") if is_self else self.back(),
        )


class UninviteOperator(FormPage):
    section = "operators"
    intro = "Its link stops working."
    submit = "Withdraw"

    def load(self) -> None:
        invited = invitations.operator_invitations(actor=self.actor)
        self.invitation = one(invited.filter(id=self.kwargs["invitation_id"]), "invitation")
        self.title = f"Withdraw the invitation of {self.invitation.email or invitations.ANYONE}?"

    def act(self, form: Form) -> HttpResponse:
        invitations.withdraw_from_operator(actor=self.actor, invitation_id=self.invitation.id)
        return self.done("Withdrawn.", self.back())


class Accounts(Page):
    title = "Accounts"
    section = "accounts"
    template = "console/operator/accounts.html"

    def context(self) -> dict[str, Any]:
        form = NameForm(self.request.GET)
        name = form.cleaned_data["name"] if form.is_valid() else ""
        found = members.accounts(actor=self.actor).filter(email__icontains=name)
        related = ("memberships__tenant", "authenticator_set", "emailaddress_set")
        return {"listed": self.paged(found.prefetch_related(*related))}


class ResetAnyone(ResetMember):
    section = "accounts"

    def find(self) -> Person:
        return one(
            members.accounts(actor=self.actor).filter(id=self.kwargs["person_id"]), "account"
        )
