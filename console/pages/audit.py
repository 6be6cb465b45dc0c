from typing import Any

from django import forms
from django.http import HttpResponseBase

from audit.export import FORMATS, export_log
from audit.selectors import AuditFilter, audit_entries, with_names
from audit.verification import verify_chain
from console.forms import Form, Moment
from console.pickers import AuthorField
from console.rights import Right
from console.views import FormPage, Page
from core.errors import FleetloreError
from core.paging import page
from core.schema import validated

_PAGE_SIZE = 50
_VERIFIED_AT_ONCE = 200_000


class AuditForm(Form):
    agent_id = AuthorField()
    person = forms.CharField(required=False)
    action = forms.CharField(required=False)
    resource_type = forms.CharField(label="Kind of thing", required=False)
    resource_id = forms.CharField(label="Its id", required=False)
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
        entries = audit_entries(actor=self.actor, filters=validated(AuditFilter, form.given()))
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
        return export_log(actor=self.actor, filters=validated(AuditFilter, given), format=format)
