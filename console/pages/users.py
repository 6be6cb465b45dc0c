"""End users. Addresses hold their keys, so that no id gets into a browser's or a proxy's log."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase

from console.forms import Form
from console.previews import PreviewedPage
from console.rights import Right
from console.views import FormPage, Page
from core.actor import Actor
from core.schema import ForUser, validated
from core.users import UNKNOWN, User
from governance.models import Visibility
from knowledge.users import selectors
from knowledge.users.profiles import HEADINGS, profile_of
from lifecycle.porting.export import export_response
from memory import usage
from memory.selectors import access_memory, readable_memories
from memory.writing.reassigning import reassign

_PROFILE_TOKENS = 2000


class UserForm(Form):
    user_id = forms.CharField(label="End user", help_text="Their whole id, exactly.")


class Users(Page):
    title = "End users"
    section = "users"
    template = "console/users/list.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        wanted = self.request.POST.get("user_id", "").replace("\0", "").strip() or None
        listed = self.paged(selectors.all_users(actor=self.actor, user_id=wanted))
        unknown = [] if wanted else selectors.the_unknown_user(self.actor)
        rows = unknown + selectors.with_counts(self.actor, list(listed))
        return {"listed": None if wanted else listed, "rows": rows, "wanted": wanted}

    def post(self, request: HttpRequest) -> HttpResponseBase:
        return self.show()


class OfAUser(Page):
    section = "users"
    right = Right.OVERSEE

    def load(self) -> None:
        self.user = selectors.access_user(actor=self.actor, key=self.kwargs["user_key"])
        self.title = self.user.short_id

    def back(self) -> str:
        return self.url("user", self.user.id)


class UserPage(OfAUser):
    template = "console/users/user.html"

    def context(self) -> dict[str, Any]:
        own = readable_memories(self.actor).filter(user_key=self.user.id, parent=None)
        shared = own.exclude(visibility=Visibility.AGENT).defer("terms").order_by("-id")
        listed, is_unknown = self.paged(shared, 25), self.user.id == UNKNOWN
        usage.note_given(self.actor, "list", list(listed))
        held = replace(self.actor, user=User(self.user.id))
        profile = None if is_unknown else profile_of(actor=held, token_budget=_PROFILE_TOKENS)
        return {
            "parts": [(title, getattr(profile, name, [])) for name, title in HEADINGS.items()],
            "end_user": self.user,
            "is_unknown": is_unknown,
            "profile": profile,
            "listed": listed,
            "private": own.filter(visibility=Visibility.AGENT).count(),
            "readers": selectors.readers_of(actor=self.actor, key=self.user.id)[:50],
        }


class ExportUser(OfAUser, FormPage):
    right = Right.OVERSEE
    intro = "All that is held about them, as JSON Lines. The export shows in the audit log."
    submit = "Export"

    def load(self) -> None:
        super().load()
        self.title = f"Export {self.title}"

    def act(self, form: Form) -> HttpResponseBase:
        return export_response(actor=replace(self.actor, user=User(self.user.id)))


class Reassign(PreviewedPage):
    title = "Give it to an end user"
    section = "users"
    form_class = UserForm
    intro = "The rest of its turn goes with it, and so does what was derived from it."
    submit = "Reassign"

    def load(self) -> None:
        self.memory = access_memory(self.actor, self.kwargs["memory_id"])

    def back(self) -> str:
        return self.url("memory", self.memory.id)

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return self.show(form=self.make_form(None))

    def change(self, actor: Actor, form: Form) -> str:
        user_id = str(validated(ForUser, form.cleaned_data).user_id)
        reassign(actor=actor, memory_ids=[self.memory.id], user_id=user_id)
        return "Reassigned."
