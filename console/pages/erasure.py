from typing import Any
from urllib.parse import unquote

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse

from console.forms import Form
from console.rights import Right
from console.views import FormPage, Page
from core.errors import NotFound
from core.schema import validated
from core.tenancy import current_tenant
from core.users import User
from governance.screening import Screen
from governance.users import is_known
from lifecycle.erasure import services
from lifecycle.erasure.api import NewHold
from lifecycle.erasure.selector import LeaveOut, Selector
from tenants import holds


class Erasures(Page):
    title = "Erasure"
    section = "erasures"
    template = "console/erasure/list.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        erasures = self.paged(services.all_erasures(actor=self.actor))
        return {"erasures": erasures, "hold": current_tenant().legal_hold}


def _text(label: str, help_text: str = "") -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False)


def _moment(label: str) -> forms.DateTimeField:
    picker = forms.DateTimeInput(attrs={"type": "datetime-local"})
    return forms.DateTimeField(label=f"{label} (UTC)", required=False, widget=picker)


class SelectorForm(Form):
    phrase = _text(
        "Phrase", "Such as a name. Whole words, in any spelling, in any field or version."
    )
    user_id = _text("End user", "Their whole id. It takes all that is theirs, and nothing else.")
    agent_id = _text("Written by agent")
    run_id = _text("Run or session")
    source_uri = _text("Source address")
    source_id = forms.UUIDField(label="Turn id", required=False)
    entity_id = forms.UUIDField(label="Entity id", required=False)
    memory_ids = _text("Memory ids", "Separated by spaces or commas.")
    created_after = _moment("Written after")
    created_before = _moment("Written before")

    def selector(self) -> Selector:
        ids = self.cleaned_data["memory_ids"].replace(",", " ").split()
        given = self.cleaned_data | {"memory_ids": ids}
        return validated(Selector, {name: value for name, value in given.items() if value})


class Erase(FormPage):
    """Both steps are posted, so that no phrase gets into an address or a proxy's log."""

    title = "Erase"
    section = "erasures"
    form_class = SelectorForm
    submit = "Preview"
    intro = "Name what must go. If you fill in several fields, only what matches all of them goes."
    is_compact = True

    def initial(self) -> dict[str, Any]:
        return {
            name: self.request.GET.get(name)
            for name in ("memory_ids", "entity_id", "agent_id", "user_id")
        }

    def act(self, form: Any) -> HttpResponse:
        selector = form.selector()
        sent = self.request.POST
        # A form would change a spelling's line ends.
        spellings = [unquote(each) for each in sent.getlist("keep_spelling")]
        leave_out = validated(LeaveOut, {"spellings": spellings, "ids": sent.getlist("keep_id")})
        chosen: dict[str, Any] = {"actor": self.actor, "selector": selector, "leave_out": leave_out}
        if digest := sent.get("digest"):
            erasure = services.erase(**chosen, digest=digest)
            went = any(erasure.counts.values())
            said = "It can no longer be read." if went else "Nothing was left to erase."
            return self.done(said, self.url("erasure", erasure.id))
        foresight = services.preview_erasure(**chosen)
        # A user without memories still has a record, and may have keys.
        is_a_user = selector.user_id and is_known(User.named(selector.user_id))
        if not (is_a_user or any(foresight.counts.values())):
            form.add_error(None, ["Nothing matches, so there is nothing to erase."])
            form.add_error(None, foresight.warnings)
            return self.show(form=form)
        return self.show(
            "console/erasure/preview.html",
            title="Erase this for good?",
            form=form,
            **vars(foresight),
            listed_spellings=list(foresight.spellings.items()),
        )


class ErasurePage(Page):
    title = "An erasure"
    section = "erasures"
    template = "console/erasure/erasure.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        erasure = services.access_erasure(actor=self.actor, erasure_id=self.kwargs["erasure_id"])
        return {"erasure": erasure, "counts": erasure.counts}


class Receipt(ErasurePage):
    def get(self, request: HttpRequest) -> HttpResponse:
        erasure = self.context()["erasure"]
        if not erasure.receipt:
            raise NotFound("The receipt comes once the erasure is complete.")
        name = f"erasure-{erasure.id}.json"
        return JsonResponse(
            erasure.receipt,
            json_dumps_params={"indent": 2},
            headers={"Content-Disposition": f'attachment; filename="{name}"'},
        )


class HoldForm(Form):
    reason = _text("Reason", "Such as a case number. Leave it empty to release the hold.")


class LegalHold(FormPage):
    title = "Legal hold"
    section = "erasures"
    form_class = HoldForm
    intro = "While a hold stands, nothing is erased, and retention deletes nothing."

    def initial(self) -> dict[str, Any]:
        return current_tenant().legal_hold or {}

    def act(self, form: Form) -> HttpResponse:
        if form.cleaned_data["reason"]:
            reason = validated(NewHold, form.cleaned_data).reason
            holds.place_hold(actor=self.actor, reason=Screen("log").text(reason))
            return self.done("The hold is in place.", self.back())
        if current_tenant().legal_hold is not None:
            holds.release_hold(actor=self.actor)
        return self.done("There is no hold.", self.back())
