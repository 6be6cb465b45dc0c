from functools import partial
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponseBase

from audit.export import FORMATS, export_log
from audit.selectors import AuditFilter, TypedFilter, audit_entries, values_of, with_names
from audit.verification import verify_chain
from console.forms import Form, Moment
from console.pickers import AuthorField, Picked
from console.rights import Right
from console.views import FormPage, Page
from core.errors import FleetloreError
from core.paging import page
from core.schema import validated
from core.tenancy import current_tenant
from tenants.models import ApiKey

_PAGE_SIZE = 50
_VERIFIED_AT_ONCE = 200_000


class ActionField(Picked):
    what, known = "action", partial(values_of, "action")


class KindField(Picked):
    what, known = "kind of thing", partial(values_of, "resource_type")

    def spelt(self, name: str | None) -> str | None:
        return super().spelt(name and name.replace(" ", "_"))


class KeyField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Its id, also from its start as the table shows it."""
        typed = str(super().to_python(value))
        keys = ApiKey.objects.filter(tenant=current_tenant(), key_prefix=typed.rstrip("…."))
        if typed and "\0" not in typed and (key := keys.last()):
            return str(key.id)
        try:
            return typed and str(UUID(typed))
        except ValueError:
            raise forms.ValidationError("No key has this start, or this id.") from None


class AuditForm(Form):
    agent_id = AuthorField()
    person = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Any part"}))
    key_id = KeyField(label="Key", required=False)
    action = ActionField()
    resource_type = KindField()
    resource_id = forms.CharField(
        label="Its id", required=False, widget=forms.TextInput({"placeholder": "Or short id"})
    )
    request_id = forms.CharField(label="Request", required=False)
    since = Moment(label="From (UTC)", required=False)
    until = Moment(label="Until (UTC)", required=False)


class Log(Page):
    title = "Audit"
    section = "audit"
    template = "console/audit.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        form = AuditForm(self.request.GET)
        if form.is_valid():
            try:
                return {"form": form, "is_filtered": bool(form.given())} | self._listed(form)
            except FleetloreError as error:
                form.add_refusal(error)
        return {"form": form, "is_filtered": True}

    def _listed(self, form: Form) -> dict[str, Any]:
        entries = audit_entries(actor=self.actor, filters=validated(TypedFilter, form.given()))
        listed = page(entries.order_by("-seq"), _PAGE_SIZE, cursor=self.request.GET.get("cursor"))
        return {"entries": with_names(listed.items), "cursor": listed.next_cursor}


class Verify(Page):
    title = "Verify the audit log"
    section = "audit"
    template = "console/verify.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        asked = validated(AuditFilter, {"before_seq": self.request.GET.get("after")})
        after = asked.before_seq or 0
        verdict = verify_chain(actor=self.actor, after_seq=after, limit=_VERIFIED_AT_ONCE)
        return {"verdict": verdict, "after": after}


class ExportForm(AuditForm):
    format = forms.ChoiceField(choices={name: name for name in FORMATS})


class Export(FormPage):
    """A POST, since an export is itself an entry in the log."""

    title = "Export the audit log"
    section = "audit"
    right = Right.OVERSEE
    form_class = ExportForm
    submit = "Export"

    def act(self, form: Form) -> HttpResponseBase:
        given = form.given()
        format = given.pop("format")
        return export_log(actor=self.actor, filters=validated(TypedFilter, given), format=format)
