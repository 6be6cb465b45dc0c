from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.urls import reverse

from console.forms import Amendment, Form, RevealRights
from console.rights import Right
from console.views import FormPage, Page, one
from tenants.people import invitations, members
from tenants.people.models import Role

_LINK_NOTE = "Send it to them yourself. It works once, for seven days, and is not shown again."


class People(Page):
    title = "People"
    section = "people"
    template = "console/people.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        everyone = members.members(actor=self.actor)
        return {
            "members": everyone.prefetch_related("person__authenticator_set"),
            "invitations": invitations.open_invitations(actor=self.actor),
        }


class EmailForm(Form):
    email = forms.EmailField(max_length=200)


class InviteForm(EmailForm):
    role = forms.ChoiceField(choices=Role, widget=forms.RadioSelect)


class Invite(FormPage):
    title = "Invite someone"
    section = "people"
    right = Right.OWN
    form_class = InviteForm
    submit = "Make the link"

    def initial(self) -> dict[str, Any]:
        return {"role": self.request.GET.get("role", Role.REVIEWER)}

    def act(self, form: Form) -> HttpResponse:
        email = form.cleaned_data["email"]
        link = invitations.invite(
            actor=self.actor, email=email, role=Role(form.cleaned_data["role"])
        )
        return self.show_once(
            f"The link for {email}", self.absolute(link), _LINK_NOTE, onward=self.back()
        )


class RoleForm(Amendment, RevealRights):
    role = forms.ChoiceField(
        choices=[*Role.choices, ("none", "None: remove them from this tenant")],
        widget=forms.RadioSelect,
    )


class ChangeMember(FormPage):
    section = "people"
    right = Right.OWN
    form_class = RoleForm

    def load(self) -> None:
        self.member = members.access_member(actor=self.actor, member_id=self.kwargs["member_id"])
        self.title = self.member.person.email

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
        return self.done("Saved.", reverse("console:index") if is_self else self.back())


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


class Operators(Page):
    title = "Operators"
    section = "operators"
    template = "console/operator/operators.html"

    def context(self) -> dict[str, Any]:
        return {
            "operators": members.operators(actor=self.actor).prefetch_related("authenticator_set")
        }


class InviteOperator(FormPage):
    title = "Invite an operator"
    section = "operators"
    form_class = EmailForm
    intro = "An operator manages tenants and plans, and can enter every tenant."
    submit = "Make the link"

    def act(self, form: Form) -> HttpResponse:
        email = form.cleaned_data["email"]
        link = invitations.invite_operator(actor=self.actor, email=email)
        return self.show_once(
            f"The link for {email}", self.absolute(link), _LINK_NOTE, onward=self.back()
        )


class RemoveOperator(FormPage):
    section = "operators"
    intro = "They keep their account, and any roles that they have in tenants."
    submit = "Remove"
    is_dangerous = True

    def load(self) -> None:
        operators = members.operators(actor=self.actor)
        found = one(operators.filter(id=self.kwargs["person_id"]), "operator")
        self.title = f"Remove the operator {found.email}?"

    def act(self, form: Form) -> HttpResponse:
        members.remove_operator(actor=self.actor, person_id=self.kwargs["person_id"])
        is_self = self.kwargs["person_id"] == self.person.id
        return self.done("Removed.", reverse("console:index") if is_self else self.back())
