"""A fleet's or an agent's day or week, and all the rows of each of its sections."""

from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.core.validators import MinValueValidator
from django.utils import timezone

from briefings.counting import MOST_COUNTED
from briefings.digests import LABELS, LENGTHS, digest_of
from console.forms import Form, Moment
from console.pickers import AuthorField, FleetField
from console.views import Page

_PAGE_SIZE = 50


class DigestForm(Form):
    fleet_id = FleetField(none="All fleets")
    agent_id = AuthorField(none="All agents")
    period = forms.ChoiceField(choices={"day": "A day", "week": "A week"}, required=False)
    until = Moment(
        label="Ending (UTC)",
        required=False,
        validators=[MinValueValidator(datetime(1970, 1, 1, tzinfo=UTC), "Give a later time.")],
    )


class Digests(Page):
    title = "Digest"
    section = "digest"
    template = "console/briefings/digest.html"

    def context(self) -> dict[str, Any]:
        form = DigestForm(self.request.GET)
        if not form.is_valid():
            return {"form": form, "is_filtered": True}
        asked, name = form.given(), self.request.GET.get("section")
        context: dict[str, Any] = {"form": form, "is_filtered": bool(asked)}
        if whose := asked.get("agent_id") or asked.get("fleet_id"):
            self.title = f"Digest of {whose}"
        if name in LABELS:
            wanted = Paginator(range(MOST_COUNTED), _PAGE_SIZE).get_page(
                self.request.GET.get("page")
            )
            rows = {"limit": _PAGE_SIZE, "offset": wanted.start_index() - 1, "newest_first": True}
            asked |= rows | {"only": [name]}
        digest = digest_of(self.actor, **asked)
        if name in LABELS and digest.sections:
            context["listed"] = self.paged(list(range(digest.sections[0].count)), _PAGE_SIZE)
        length = LENGTHS[digest.period]
        has_later = timezone.now() - digest.until > length
        return context | {
            "title": self.title,
            "digest": digest,
            "is_one_section": name in LABELS,
            "earlier": f"{digest.since:%Y-%m-%dT%H:%M:%S}",
            "later": f"{digest.until + length:%Y-%m-%dT%H:%M:%S}" if has_later else None,
        }
