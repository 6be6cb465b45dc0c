from typing import Any, cast

from allauth.account.utils import perform_login
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.views import View
from django.views.decorators.cache import never_cache

from console.errors import error_page
from console.forms import Form
from core.errors import Conflict, FleetloreError
from tenants.people import invitations


class SignUpForm(Form):
    email = forms.EmailField(
        max_length=200,
        help_text="Your name in the audit log.",
        widget=forms.EmailInput({"autocomplete": "username"}),
    )
    password = forms.CharField(
        strip=False,
        max_length=1000,
        validators=[validate_password],
        help_text="At least 12 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


@method_decorator(never_cache, "dispatch")
class Join(View):
    """Opening a link changes nothing, since chat programs open links to show a preview."""

    def dispatch(self, request: HttpRequest, *args: Any, **path: Any) -> HttpResponseBase:
        try:
            self.invitation = invitations.find(path["token"])
            return super().dispatch(request, path["token"])
        except FleetloreError as error:
            return error_page(request, error)

    def get(self, request: HttpRequest, token: str) -> HttpResponse:
        request.session[invitations.SESSION_KEY] = token
        return self._show(self._form(None))

    def post(self, request: HttpRequest, token: str) -> HttpResponse:
        tenant = self.invitation.tenant
        onward = (
            reverse("console:overview", args=[tenant.slug]) if tenant else reverse("console:index")
        )
        if request.user.is_authenticated:
            invitations.accept(self.invitation, request.user)
            return redirect(onward)
        form = self._form(request.POST)
        if form.is_valid():
            try:
                person = invitations.sign_up(self.invitation, **form.cleaned_data)
                return cast(HttpResponse, perform_login(request, person, redirect_url=onward))
            except Conflict as error:
                form.add_refusal(error)
        return self._show(form, status=422)

    def _form(self, data: Any) -> SignUpForm:
        form = SignUpForm(data, initial={"email": self.invitation.email})
        form.fields["email"].disabled = self.invitation.email is not None
        return form

    def _show(self, form: SignUpForm, status: int = 200) -> HttpResponse:
        context = {"invitation": self.invitation, "form": form, "title": "Welcome"}
        return render(self.request, "console/join.html", context, status=status)
