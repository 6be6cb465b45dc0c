"""Pages that lie in no tenant and are no operator's: joining, signing up, and one's account."""

from typing import Any, cast

from allauth.core import ratelimit
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.decorators import method_decorator
from django.views import View
from django.views.decorators.cache import never_cache

from console.errors import error_page
from console.forms import Form
from console.submissions import HAS_ACTED
from core.errors import FleetloreError, NotFound, RateLimited
from tenants.people.models import Person


class EmailForm(Form):
    email = forms.EmailField(max_length=200)


class NewPassword(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            strip=False,
            max_length=1000,
            validators=[validate_password],
            help_text="At least 12 characters.",
            widget=forms.PasswordInput({"autocomplete": "new-password"}),
            **options,
        )


def spend(request: HttpRequest, action: str, key: str | None = None) -> None:
    """Counts towards one of `ACCOUNT_RATE_LIMITS`."""
    if not ratelimit.consume(request, action=action, key=key and key.lower()):
        raise RateLimited("That is too many for now. Try again in an hour.", retry_after=3600)


@method_decorator(never_cache, "dispatch")
class Entrance(View):
    """Opening one changes nothing, since chat and mail programs open links to preview them."""

    template = "console/entrance/form.html"
    form_class: type[Form] = Form
    title = ""
    intro = ""
    submit = ""

    def dispatch(self, request: HttpRequest, *args: Any, **path: Any) -> HttpResponseBase:
        try:
            if "\0" in request.path:
                raise NotFound("There is no such page.")
            self.load()
            return super().dispatch(request)
        except FleetloreError as error:
            return error_page(request, error)

    @property
    def person(self) -> Person:
        return cast(Person, self.request.user)

    def load(self) -> None:
        """Finds what the path names."""

    def context(self) -> dict[str, Any]:
        return {}

    def make_form(self, data: Any) -> Form:
        return self.form_class(data)

    def act(self, form: Form) -> HttpResponse:
        raise NotImplementedError

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(self.make_form(None))

    def post(self, request: HttpRequest) -> HttpResponse:
        form, status = self.make_form(request.POST), 422
        if form.is_valid():
            try:
                return self.act(form)
            except NotFound:
                raise
            except FleetloreError as error:
                form.add_refusal(error)
                status = error.status
        return self.show(form, status)

    def show(self, form: Form | None, status: int = 200) -> HttpResponse:
        context = {"title": self.title, "page": self, "form": form} | self.context()
        return render(self.request, self.template, context, status=status)

    def check_your_mail(self, words: str) -> HttpResponse:
        self.title, self.intro = "Check your mail", words
        response = self.show(None)
        setattr(response, HAS_ACTED, True)
        return response
