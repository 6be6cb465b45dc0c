from typing import Any

from django import forms
from django.http import HttpResponse

from console.forms import Amendment, Form, any_of
from console.rights import Right
from console.views import FormPage, Page
from core.schema import validated
from webhooks import services
from webhooks.api import Subscription
from webhooks.messages import message_of
from webhooks.models import EventType, Format


class Webhooks(Page):
    title = "Webhooks"
    section = "webhooks"
    template = "console/webhooks/list.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        rows = [
            (each, each.deliveries.exclude(result="").order_by("attempted_at").last())
            for each in services.all_webhooks(actor=self.actor)
        ]
        return {"rows": rows, "type_count": len(EventType)}


def _events() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label="Tell it when",
        choices=EventType.choices,
        initial=EventType.values,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Pick at least one."},
    )


class NewWebhookForm(Form):
    url = forms.CharField(
        label="URL",
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="Your own receiver, or an incoming webhook of Slack's. It is not shown again.",
    )
    events = _events()
    format = forms.ChoiceField(
        required=False, choices=any_of(Format.choices, "Slack for a URL of Slack's, or else JSON")
    )


class AddWebhook(FormPage):
    title = "Add a webhook"
    section = "webhooks"
    form_class = NewWebhookForm
    submit = "Add"

    def act(self, form: Form) -> HttpResponse:
        asked = validated(Subscription, form.given()).model_dump(exclude={"tenant_id"})
        webhook, secret = services.add_webhook(actor=self.actor, **asked)
        onward = self.url("webhook", webhook.id)
        if webhook.format == Format.SLACK:
            return self.done("Added. Send a test to see it in the channel.", onward)
        note = "Your receiver checks each message's signature with it. It is not shown again."
        return self.show_once("The webhook's secret", secret, note, onward=onward)


class OfAWebhook(FormPage):
    section = "webhooks"

    def load(self) -> None:
        self.own: dict[str, Any] = {"actor": self.actor, "webhook_id": self.kwargs["webhook_id"]}
        self.webhook = services.access_webhook(**self.own)

    def back(self) -> str:
        return self.url("webhook", self.webhook.id)


class SendForm(Form):
    delivery = forms.UUIDField(required=False)


class Deliveries(OfAWebhook):
    title = "A webhook's deliveries"
    template = "console/webhooks/webhook.html"
    right, post_right = Right.OVERSEE, Right.MANAGE
    form_class = SendForm

    def context(self) -> dict[str, Any]:
        listed = self.paged(services.deliveries_of(**self.own), 25)
        rows = [(each, message_of(each)) for each in listed]
        return {"webhook": self.webhook, "listed": listed, "rows": rows}

    def act(self, form: Form) -> HttpResponse:
        if delivery_id := form.cleaned_data["delivery"]:
            services.resend(**self.own, delivery_id=delivery_id)
        else:
            services.send_test(**self.own)
        return self.done("It is on its way. Refresh to see the answer.", self.back())


class WebhookForm(Amendment):
    events = _events()
    format = forms.ChoiceField(choices=Format.choices)


class ChangeWebhook(OfAWebhook):
    title = "Change a webhook"
    form_class = WebhookForm
    intro = "For another URL or a new secret, add a webhook, and then remove this one."

    def initial(self) -> dict[str, Any]:
        return {"events": self.webhook.events, "format": self.webhook.format}

    def act(self, form: Form) -> HttpResponse:
        services.change_webhook(**self.own, **form.cleaned_data)
        return self.done("Saved.", self.back())


class RemoveWebhook(OfAWebhook):
    title = "Remove this webhook?"
    submit = "Remove"
    is_dangerous = True

    def load(self) -> None:
        super().load()
        self.intro = f"Nothing more is sent to {self.webhook}, and its deliveries are forgotten."

    def act(self, form: Form) -> HttpResponse:
        services.remove_webhook(**self.own)
        return self.done("Removed.", self.url("webhooks"))
