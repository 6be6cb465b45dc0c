"""From an empty tenant to an agent that has called."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from console.forms import Form
from console.pages.keys import NewAgent
from console.pickers import FleetField
from console.rights import Right
from console.submissions import HAS_ACTED
from console.views import Page, one
from governance.oauth.resources import COMPACT_PATH
from tenants import keys
from tenants.models import KeyKind

CLIENTS = {
    "claude-code": "Claude Code",
    "cursor": "Cursor",
    "codex": "Codex",
    "mcp": "Another MCP client",
    "python": "Python",
    "typescript": "TypeScript",
    "curl": "Plain HTTP, with curl",
}


class StartForm(Form):
    client = forms.ChoiceField(
        label="What does it run in?", choices=CLIENTS, widget=forms.RadioSelect
    )
    agent_id = forms.CharField(label="Agent", help_text="A name, such as deploy-bot.")
    initial_fleet = FleetField(
        may_be_new=True, help_text="Its agents share what they write. Pick one, or name a new one."
    )


class Start(NewAgent):
    title = "Connect your first agent"
    section = "overview"
    form_class = StartForm  # type: ignore[assignment]
    intro = "The agent gets a key of its own, and you get the lines that connect it."
    submit = "Show me how"

    def provision(self, fields: dict[str, Any]) -> HttpResponse:
        self.client = fields.pop("client")
        return super().provision(fields)

    def show_key(self, issued: keys.IssuedKey) -> HttpResponse:
        keys.await_first_call(issued.key)
        known = {
            "client": self.client,
            "secret": issued.raw,
            "site": self.absolute("/").rstrip("/"),
            "mcp": self.absolute(COMPACT_PATH),
        }
        response = self.show(
            "console/first_run/connect.html",
            title=f"Connect {issued.key.agent_id}",
            key=issued.key,
            snippet=render_to_string("console/first_run/snippet.txt", known).strip(),
            **known,
        )
        setattr(response, HAS_ACTED, True)
        return response


class FirstCall(Page):
    """The piece of the page that asks again until the agent has called."""

    title = "First call"
    section = "overview"
    right = Right.MANAGE

    def load(self) -> None:
        issued = keys.tenant_keys(actor=self.actor, kind=KeyKind.AGENT)
        self.key = one(issued.filter(id=self.kwargs["key_id"]), "key")

    def get(self, request: HttpRequest) -> HttpResponse:
        context = {"key": self.key, "page": self, "tenant": self.tenant}
        return render(request, "console/first_run/first_call.html", context)
