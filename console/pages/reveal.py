from django import forms
from django.http import HttpResponse

from console.forms import Form
from console.rights import Right
from console.views import FormPage
from core.schema import validated
from knowledge.reveals.services import RevealRequest, reveal
from memory.selectors import access_memory


class RevealForm(Form):
    reason = forms.CharField(required=False, max_length=200, help_text="Such as a ticket's number.")


class Reveal(FormPage):
    title = "Reveal what is in the vault"
    section = "memories"
    right = Right.SEE
    form_class = RevealForm
    intro = "The audit log will have your name, the kinds of value and your reason."
    submit = "Reveal"

    def load(self) -> None:
        self.memory = access_memory(self.actor, self.kwargs["memory_id"])

    def back(self) -> str:
        return self.url("memory", self.memory.id)

    def act(self, form: Form) -> HttpResponse:
        """In the reply itself, so that no value is stored, not even in a session."""
        request = validated(RevealRequest, form.given())
        revealed = reveal(actor=self.actor, memory_id=self.memory.id, request=request)
        return self.show("console/memories/revealed.html", title="From the vault", shown=revealed)
