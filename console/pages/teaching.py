"""What agents asked for in vain, and the notes with which a person teaches them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from console.forms import Form, LongText
from console.pickers import AgentField, FleetField
from console.rights import Right
from console.views import FormPage, Page
from core.actor import Actor
from core.errors import Invalid
from core.schema import ForUser, validated
from governance.identity import as_author
from governance.models import EndUser, Visibility
from governance.users import is_known
from knowledge.insights.gaps import access_question, answer_to, gaps_of
from knowledge.users.selectors import access_user
from memory.models import Memory
from memory.writing.creating import write_memory
from memory.writing.duplicates import Duplicate
from memory.writing.schemas import Draft

_SHOWN, _MOST_SHOWN = 20, 200
_TITLE_LENGTH = 300
_TYPES = ("fact", "decision", "procedure", "lesson", "preference", "plan", "task")


class AskersForm(Form):
    fleet_id = FleetField()
    agent_id = AgentField()


class Gaps(Page):
    title = "Gaps"
    section = "gaps"
    template = "console/memories/gaps.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        form = AskersForm(self.request.GET)
        if not form.is_valid():
            return {"form": form, "is_filtered": True}
        limit = _MOST_SHOWN if "more" in self.request.GET else _SHOWN
        gaps = gaps_of(self.actor, limit=limit + 1, **form.given())
        return {
            "form": form,
            "is_filtered": bool(form.given()),
            "gaps": gaps[:limit],
            "has_more": len(gaps) > limit,
        }


class NoteForm(Form):
    content = LongText(label="Note", rows=7, help_text="Write it so that it stands by itself.")
    title = forms.CharField(required=False, help_text="Its words find the note too.")
    fleet_id = FleetField(label="For the fleet", none="Every fleet")
    user_id = forms.CharField(
        label="For one end user",
        required=False,
        help_text="Their whole id. Agents then find the note only while they serve that user.",
    )
    is_new_user = forms.BooleanField(label="No agent knows this end user yet", required=False)
    memory_type = forms.ChoiceField(label="Type", choices=[(each, each) for each in _TYPES])
    pinned = forms.BooleanField(
        required=False, initial=True, help_text="It does not fade in rank, and is not tidied away."
    )


class Teach(FormPage):
    title = "Write a note"
    section = "memories"
    template = "console/memories/teach.html"
    form_class = NoteForm
    intro = "Agents get it as the tenant's own word, at trust 3. It is audited under your name."
    submit = "Save the note"
    user: EndUser | None = None
    """The one that the page was opened for."""

    def load(self) -> None:
        try:
            key = forms.UUIDField(required=False).clean(self.request.GET.get("user"))
        except forms.ValidationError:
            raise Invalid.field("user", "This is no end user's key") from None
        self.user = key and access_user(actor=self.actor, key=key)

    def initial(self) -> dict[str, Any]:
        return {"user_id": self.user and self.user.stand_in}

    def make_form(self, data: Any) -> Form:
        form = super().make_form(data)
        if self.user is not None:
            del form.fields["is_new_user"]
            whom = [(self.user.stand_in, self.user.short_id), ("", "No, for all of them")]
            form.fields["user_id"] = forms.ChoiceField(
                label="For one end user", required=False, choices=whom
            )
        return form

    def act(self, form: Form) -> HttpResponse:
        try:
            note = self.write(self._for_its_user(form), form.given())
        except Duplicate as repeat:
            messages.info(self.request, "This note is there already.")
            return redirect(self.url("memory", repeat.original.id))
        return self.written(note)

    def _for_its_user(self, form: Form) -> Actor:
        actor = self.actor.serving(
            validated(ForUser, {"user_id": form.given().get("user_id")}).user_id
        )
        # A slip in an id would make a note that nobody is ever given.
        if actor.user and not is_known(actor.user) and not form.cleaned_data.get("is_new_user"):
            raise Invalid.field("user_id", "No end user has this id. If they are new, say so below")
        return actor

    def write(self, actor: Actor, given: dict[str, Any]) -> Memory:
        fleet_id = given.get("fleet_id")
        fields = {name: given.get(name) for name in ("content", "title", "memory_type", "pinned")}
        fields["visibility"] = Visibility.TEAM if fleet_id else Visibility.ORG
        draft = validated(Draft, fields)
        return write_memory(actor=as_author(actor), draft=draft, fleet_id=fleet_id)

    def written(self, note: Memory) -> HttpResponse:
        said = "Saved. It waits for review." if note.hold else "Saved. Agents find it from now on."
        return self.done(said, self.url("memory", note.id))


class AnswerGap(Teach):
    title = "Answer a question"
    section = "gaps"

    def load(self) -> None:
        self.question = access_question(self.actor, self.kwargs["question_id"])
        if key := self.question.asker.user_key:
            self.user = EndUser.objects.filter(id=key).first()

    def initial(self) -> dict[str, Any]:
        asker, text = self.question.asker, self.question.text
        is_for_its_asker = self.user is not None or asker.user is None
        title = " ".join(text.split()) if is_for_its_asker and len(text) <= _TITLE_LENGTH else ""
        return super().initial() | {
            "title": title,
            "fleet_id": asker.agent and asker.agent.fleet_id,
        }

    def make_form(self, data: Any) -> Form:
        form = super().make_form(data)
        if self.user is None and self.question.asker.user is not None:
            label = "It is for every end user, and says nothing of the one who asked"
            form.fields["is_for_all"] = forms.BooleanField(label=label, required=False)
            form.fields["is_new_user"].initial = True
            form.order_fields(["content", "title", "fleet_id", "user_id", "is_for_all"])
        return form

    def write(self, actor: Actor, given: dict[str, Any]) -> Memory:
        if actor.user is None and given.get("is_for_all") is False:
            message = "One end user asked this. Give their id, or say below that it is for all"
            raise Invalid.field("user_id", message)
        is_for_others = self.question.asker.user not in (None, actor.user)
        if is_for_others and given.get("title") == self.initial()["title"]:
            message = "This is one end user's question. A note for others needs another title"
            raise Invalid.field("title", message)
        return super().write(actor, given)

    def written(self, note: Memory) -> HttpResponse:
        if note.hold:
            return super().written(note)
        if answer_to(self.question) is not None:
            return self.done("Saved. The question now finds an answer.", self.back())
        still = "The question is still open. Use its words, in a note that its asker may read."
        messages.warning(self.request, still)
        return self.done("Saved.", self.url("memory", note.id))
