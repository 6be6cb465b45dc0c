"""The third kind of page: one that shows all that a change would do before it makes it."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from audit.changes.outcomes import ChangePreview, EffectReply, confirming, previewing
from console.forms import Form
from console.views import FormPage
from core.actor import Actor
from core.errors import Conflict, FleetloreError, NotFound

MOST_LISTED = 2000


def by_thing(effects: list[EffectReply]) -> dict[str, Any]:
    """For `parts/effects.html`."""
    things: dict[object, list[EffectReply]] = {}
    # Memories are many, and would bury a rule or a skill.
    for effect in sorted(effects, key=lambda each: each.thing == "memory"):
        things.setdefault(effect.thing_id, []).append(effect)
    return {"things": list(things.values())[:MOST_LISTED], "thing_count": len(things)}


class PreviewedPage(FormPage):
    """A form that is sent without a preview's digest, or with a stale one, is only previewed."""

    preview_template: str | None = "console/changes/confirm.html"
    """None if the page's own template shows the preview."""
    nothing = "Nothing would change."

    def change(self, actor: Actor, form: Form) -> str:
        """Makes the change, and says what it did. A preview calls this too."""
        raise NotImplementedError

    def get(self, request: HttpRequest) -> HttpResponseBase:
        (form := Form({})).is_valid()
        return self.preview(form)

    def asked(self, form: Form) -> object:
        return form.cleaned_data

    def foresee(self, form: Form) -> ChangePreview:
        with previewing(self.actor, self.asked(form)) as preview:
            # One who may only read may still look.
            self.change(replace(self.actor, read_only=False), form)
        return preview

    def preview(self, form: Form, *, status: int = 200) -> HttpResponse:
        foreseen: dict[str, Any] = {}
        try:
            preview = self.foresee(form)
            foreseen = by_thing(preview.effects) | {"digest": preview.digest}
        except NotFound:
            raise
        except FleetloreError as error:
            form.add_refusal(error)
        return self.show(self.preview_template, form=form, status=status, **foreseen)

    def act(self, form: Form) -> HttpResponseBase:
        if digest := self.request.POST.get("digest"):
            return self.confirm(form, digest)
        return self.preview(form)

    def confirm(self, form: Form, digest: str) -> HttpResponseBase:
        try:
            with confirming(digest, self.asked(form)):
                said = self.change(self.actor, form)
        except Conflict as error:
            self.load()
            stale = (
                "Things have changed since the preview, so nothing was done. This is the new one."
            )
            if error.code == "STALE_PREVIEW":
                form.errors["__all__"] = form.error_class([stale])
            return self.preview(form, status=error.status)
        return self.done(said, self.back())
