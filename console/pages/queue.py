from typing import Any

from django import forms
from django.http import HttpResponse

from console.forms import Form
from console.pages.memory import Tie, history, links
from console.rights import Right
from console.views import FormPage, Page
from core.errors import NotFound
from core.schema import validated
from lifecycle.review import services
from memory import usage
from memory.paging import Paging, sorted_page
from memory.selectors import readable_memories

_TABS = {"held": "On hold", "flagged": "Suspect, and let through"}
_FINDINGS = {
    "PROMPT_INJECTION": "It gives orders to the model that will read it.",
    "HIDDEN_CHARACTERS": "It holds characters that a model reads and a person does not see.",
    "URL_EXFILTRATION": "It has a link that could carry data out.",
    "LOW_TRUST": "Its author has too little trust to share this widely unreviewed.",
}


class Queue(Page):
    title = "Review queue"
    section = "queue"
    template = "console/skills/queue.html"

    def context(self) -> dict[str, Any]:
        is_flagged = self.request.GET.get("show") == "flagged"
        queue = services.review_queue(actor=self.actor, flagged=is_flagged)
        memories, cursor = sorted_page(
            queue, validated(Paging, {"cursor": self.request.GET.get("cursor")})
        )
        usage.note_given(self.actor, "list", memories)
        return {
            "tabs": _TABS,
            "tab": "flagged" if is_flagged else "held",
            "memories": memories,
            "cursor": cursor,
        }


class VerdictForm(Form):
    action = forms.ChoiceField(choices={"approve": "Approve", "reject": "Reject"})
    expected_version = forms.IntegerField()


class Review(FormPage):
    section = "queue"
    template = "console/skills/review.html"
    right = Right.SEE
    post_right = Right.REVIEW
    form_class = VerdictForm

    def load(self) -> None:
        queues = [services.review_queue(actor=self.actor, flagged=f) for f in (False, True)]
        for queue in queues:
            if memory := queue.filter(id=self.kwargs["memory_id"]).first():
                self.memory, self.queue, self.title = memory, queue, "Review a memory"
                return
        raise NotFound("No such memory waits for review. Someone may have decided on it.")

    def context(self) -> dict[str, Any]:
        memory, hold = self.memory, self.memory.hold or {}
        wanted = [hold["supersedes_id"]] if "supersedes_id" in hold else []
        replaced = readable_memories(self.actor).filter(id__in=wanted)
        linked = [*(Tie("Would replace", old) for old in replaced), *links(self.actor, memory)]
        usage.note_given(self.actor, "get", [memory, *(tie.other for tie in linked)])
        codes = dict.fromkeys(
            [*hold.get("reasons", []), *memory.system_metadata.get("threats", [])]
        )
        return {
            "memory": memory,
            "findings": [(code, _FINDINGS.get(code, "")) for code in codes],
            "history": history(self.actor, memory)[:3],
            "links": linked,
            **self._neighbours(),
        }

    def _neighbours(self) -> dict[str, str]:
        around = {
            "previous": self.queue.filter(id__gt=self.memory.id).order_by("id").first(),
            "next": self.queue.filter(id__lt=self.memory.id).order_by("id").last(),
        }
        return {name: self.url("review", each.id) for name, each in around.items() if each}

    def act(self, form: Form) -> HttpResponse:
        onward = self._neighbours().get("next") or self.back()
        is_approved = form.cleaned_data["action"] == "approve"
        decide = services.approve if is_approved else services.reject
        decide(
            actor=self.actor,
            memory_id=self.memory.id,
            expected_version=form.cleaned_data["expected_version"],
        )
        return self.done("Approved." if is_approved else "Rejected.", onward)
