"""The two ways to an account: an invitation, and sign-up."""

from typing import Any, cast

from allauth.account.utils import perform_login
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from console.entrance import EmailForm, Entrance, NewPassword, spend
from console.forms import Form
from core.schema import validated
from tenants.api.tenants import NewTenant
from tenants.people import invitations, sign_up


class JoinForm(Form):
    email = forms.EmailField(
        max_length=200,
        help_text="Your name in the audit log.",
        widget=forms.EmailInput({"autocomplete": "username"}),
    )
    password = NewPassword()


class Join(Entrance):
    title = "Welcome"
    template = "console/join.html"

    def load(self) -> None:
        self.invitation = invitations.find(self.kwargs["token"])

    def context(self) -> dict[str, Any]:
        return {"invitation": self.invitation}

    def get(self, request: HttpRequest) -> HttpResponse:
        request.session[invitations.SESSION_KEY] = self.kwargs["token"]
        return super().get(request)

    def make_form(self, data: Any) -> Form:
        if self.request.user.is_authenticated:
            return Form(data)
        form = JoinForm(data, initial={"email": self.invitation.email})
        form.fields["email"].disabled = self.invitation.email is not None
        return form

    def act(self, form: Form) -> HttpResponse:
        tenant = self.invitation.tenant
        onward = (
            reverse("console:overview", args=[tenant.slug]) if tenant else reverse("console:index")
        )
        if self.request.user.is_authenticated:
            invitations.accept(self.invitation, self.person)
            return redirect(onward)
        person = invitations.sign_up(self.invitation, **form.cleaned_data)
        return cast(HttpResponse, perform_login(self.request, person, redirect_url=onward))


class TenantForm(Form):
    tenant_id = forms.CharField(
        label="Your tenant's name",
        help_text="Such as your team's. Letters, digits, dots, hyphens and underscores.",
    )


class FirstForm(TenantForm):
    password = NewPassword()


def _tenant_named_in(form: Form) -> str:
    return validated(NewTenant, {"tenant_id": form.cleaned_data["tenant_id"]}).tenant_id


class SignUp(Entrance):
    title = "Sign up"
    intro = "You get a tenant of your own: a memory that only your agents share."
    template = "console/entrance/sign_up.html"

    def load(self) -> None:
        sign_up.require_open()
        is_known = self.request.user.is_authenticated
        self.form_class = TenantForm if is_known else EmailForm
        self.submit = "Create my tenant" if is_known else "Mail me a link"

    def act(self, form: Form) -> HttpResponse:
        if self.request.user.is_authenticated:
            tenant = sign_up.make_tenant(self.person, _tenant_named_in(form))
            return redirect("console:start", tenant.slug)
        spend(self.request, "ask_to_sign_up", email := form.cleaned_data["email"])
        sign_up.ask(email)
        return self.check_your_mail(f"A link is on its way to {email}. It works for a day.")


class FinishSignUp(Entrance):
    title = "Finish signing up"
    form_class = FirstForm
    submit = "Create my account"

    def load(self) -> None:
        sign_up.require_open()
        self.intro = f"You will sign in as {sign_up.address_in(self.kwargs['token'])}."

    def act(self, form: Form) -> HttpResponse:
        slug, password = _tenant_named_in(form), form.cleaned_data["password"]
        person = sign_up.with_new_account(self.kwargs["token"], password=password, tenant_id=slug)
        onward = reverse("console:start", args=[slug])
        return cast(HttpResponse, perform_login(self.request, person, redirect_url=onward))
