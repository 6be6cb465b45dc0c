"""The two kinds of page: one that shows, and one whose form calls a service."""

import time
from dataclasses import replace
from http import HTTPStatus
from typing import Any, ClassVar, TypeVar, cast

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.views import View

from audit.changes.journal import watched
from audit.changes.outcomes import watching
from console import navigation
from console.errors import error_page
from console.forms import Form
from console.masking_notice import say_what_was_masked
from console.rights import Right
from console.site import site
from console.submissions import HAS_ACTED
from console.wording import in_words
from core.actor import Actor
from core.errors import Conflict, FleetloreError, NotFound
from core.middleware import request_id
from governance.identity import enter_tenant
from governance.masking_tally import tallying
from governance.refusals import record_refusal
from tenants.models import Tenant
from tenants.people import roles
from tenants.people.models import Person

Row = TypeVar("Row", bound=Model)

STALE_EDIT = "It has changed since you opened it. Copy what you typed, cancel, and edit it again."
_VISIT_SECONDS = 15 * 60


def one(rows: QuerySet[Row], what: str) -> Row:
    if (row := rows.first()) is None:
        raise NotFound(f"No such {what}.")
    return row


class Page(View):
    """With `tenant` in its path it runs in that tenant. Without, it is the operator's."""

    title: str
    template: str
    section: str
    """The item of the navigation that it lies under."""
    right: ClassVar[Right] = Right.SEE

    actor: Actor
    tenant: Tenant | None = None

    def dispatch(self, request: HttpRequest, *args: Any, **path: Any) -> HttpResponseBase:
        self.person = cast(Person, request.user)
        self.memberships = roles.memberships_of(self.person)
        is_inside = False
        try:
            if "\0" in request.path:
                raise NotFound("There is no such page.")
            self._enter(path.get("tenant"))
            is_inside = True
            self.right.require(self.actor)
            self.load()
            with watching(), tallying():
                return super().dispatch(request)
        except FleetloreError as error:
            self.record(error)
            return self._refused(error) if is_inside else error_page(request, error)

    def _refused(self, error: FleetloreError) -> HttpResponse:
        """Inside the frame, and with a way on."""
        self.title = HTTPStatus(error.status).phrase
        context = site.each_context(self.request) | self._frame() | {"message": in_words(error)}
        items = (pair for group in context["navigation"].values() for pair in group)
        context["onward"] = next((pair for pair in items if pair[0].page == self.section), None)
        return render(self.request, "console/refused.html", context, status=error.status)

    def _enter(self, slug: str | None) -> None:
        if slug is None:
            self.actor = replace(
                roles.as_operator(self.person), request_id=request_id(self.request)
            )
            return
        self.tenant, actor = roles.in_tenant(self.person, self.memberships, slug)
        self.actor = replace(actor, request_id=request_id(self.request))
        # An operator's visit is logged as it begins, and again each quarter of an hour.
        visit = f"entered {self.tenant.schema_name}"
        is_logged = time.time() < self.request.session.get(visit, 0) + _VISIT_SECONDS
        self.actor = enter_tenant(self.actor, self.tenant, named=[], is_logged=is_logged)
        if self.person.is_operator and not is_logged:
            self.request.session[visit] = time.time()

    def record(self, error: FleetloreError) -> None:
        if self.tenant is not None and self.request.resolver_match is not None:
            attempt = f"{self.request.method} /{self.request.resolver_match.route}"
            record_refusal(self.tenant, self.actor, error, attempt)

    def load(self) -> None:
        """Finds what the path names."""

    def context(self) -> dict[str, Any]:
        return {}

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return self.show()

    def show(self, template: str | None = None, *, status: int = 200, **more: Any) -> HttpResponse:
        own = {} if template else self.context()
        context = site.each_context(self.request) | self._frame() | own | more
        return render(self.request, template or self.template, context, status=status)

    def _frame(self) -> dict[str, Any]:
        groups = dict(navigation.IN_A_TENANT) if self.tenant else {}
        links = {
            group: [(item, self.url(item.page)) for item in items if self.may(item.right)]
            for group, items in groups.items()
        }
        if self.person.is_operator:
            links["Server"] = [(i, reverse(f"console:{i.page}")) for i in navigation.FOR_OPERATORS]
        own = [each.role for each in self.memberships if each.tenant == self.tenant]
        return {
            "title": self.title,
            "page": self,
            "guide": self._guide(),
            "tenant": self.tenant,
            "role": "operator" if self.person.is_operator else own[0],
            "memberships": self.memberships,
            "navigation": {group: items for group, items in links.items() if items},
            "may": {right.value: self.may(right) for right in Right},
        }

    def _guide(self) -> str:
        match, guides = self.request.resolver_match, navigation.GUIDES
        own = guides.get(match.url_name or "") if match else None
        return f"/docs/{own or guides.get(self.section, 'console')}/"

    def may(self, right: Right) -> bool:
        return right.is_held_by(self.actor)

    def url(self, page: str, *args: Any) -> str:
        return reverse(f"console:{page}", args=[self.tenant.slug, *args] if self.tenant else args)

    def paged(self, rows: QuerySet[Any] | list[Any], size: int = 50) -> Any:
        return Paginator(rows, size).get_page(self.request.GET.get("page"))

    def absolute(self, path: str) -> str:
        return (
            settings.PUBLIC_URL + path
            if settings.PUBLIC_URL
            else self.request.build_absolute_uri(path)
        )

    def done(self, message: str, url: str) -> HttpResponse:
        if (watch := watched.get()) and watch.changes:
            undo = self.url("undo", list(watch.changes)[-1])
            message = format_html('{} <a class="undo" href="{}">Undo</a>', message, undo)
        messages.success(self.request, message)
        say_what_was_masked(self.request)
        return redirect(url)


class FormPage(Page):
    """A refusal comes back on the form, with all that was typed."""

    template = "console/form.html"
    right = Right.MANAGE
    post_right: ClassVar[Right] = Right.SEE
    """What it takes to send the form, where that is more than to see it."""
    form_class: type[Form] = Form
    intro = ""
    submit = "Save"
    if_stale = "It has changed since you opened it, so nothing was decided. This is the new text."
    is_dangerous = False
    is_compact = False
    """Whether its fields are small enough to stand side by side."""

    def back(self) -> str:
        return self.url(self.section)

    def initial(self) -> dict[str, Any]:
        return {}

    def make_form(self, data: Any) -> Form:
        return self.form_class(data, initial=self.initial())

    def act(self, form: Form) -> HttpResponseBase:
        raise NotImplementedError

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return self.show(form=self.make_form(None))

    def post(self, request: HttpRequest) -> HttpResponseBase:
        self.post_right.require(self.actor)
        form = self.make_form(request.POST)
        if form.is_valid():
            try:
                return self.act(form)
            except NotFound:
                raise
            except FleetloreError as error:
                self.record(error)
                is_stale = error.code in ("VERSION_CONFLICT", "HASH_MISMATCH")
                form.add_refusal(Conflict(self.if_stale) if is_stale else error)
                form.http_status = error.status
        return self.show(form=form, status=form.http_status)

    def show_once(self, title: str, secret: str, note: str, **more: Any) -> HttpResponse:
        """In the reply itself, so that no session or address holds the secret."""
        say_what_was_masked(self.request)
        response = self.show("console/secret.html", title=title, secret=secret, note=note, **more)
        setattr(response, HAS_ACTED, True)
        return response
