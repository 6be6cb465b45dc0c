from typing import Any
from urllib.parse import urlencode

from console.forms import Form
from console.pickers import FleetField
from console.rights import Right
from console.views import Page
from core.errors import FleetloreError
from core.schema import validated
from knowledge.insights.health import HealthIssue, health_of
from memory import usage
from memory.filters import MemoryFilter, matching_memories

_SHOWN = 5
_TONES = {"critical": "danger", "warning": "warning", "info": "info"}
_LISTS = {"PAST_VALID_TIME": "past", "UNUSED_MEMORIES": "unused"}
# A stated contradiction is dealt with on the page of either side.
_REMEDIES = {
    "FAILED_JOBS": ("retry_jobs", "Retry them", Right.MANAGE),
    "MISSING_VECTORS": ("models", "Check the models", Right.OVERSEE),
    "OPEN_CONFLICTS": ("conflicts", "Decide", Right.SEE),
    "HELD_MEMORIES": ("queue", "Review them", Right.SEE),
    "UNSETTLED_MEMORIES": ("overview", "See the jobs", Right.OVERSEE),
    "OTHER_LANGUAGES": ("multilingual", "Use the multilingual embedder", Right.MANAGE),
    "DUPLICATES_WAITING": ("upkeep", "Merge them", Right.MANAGE),
}


class FleetForm(Form):
    fleet_id = FleetField()


class Health(Page):
    title = "Health"
    section = "health"
    template = "console/health.html"

    def context(self) -> dict[str, Any]:
        form = FleetForm(self.request.GET)
        if form.is_valid():
            try:
                fleet_id = validated(MemoryFilter, form.given()).fleet_id
                return {"form": form, "is_filtered": bool(fleet_id)} | self._report(fleet_id)
            except FleetloreError as error:
                form.add_refusal(error)
        return {"form": form, "is_filtered": True}

    def _report(self, fleet_id: str | None) -> dict[str, Any]:
        report = health_of(self.actor, fleet_id)
        ids = [id for issue in report.issues for id in issue.affected_ids[:_SHOWN]]
        named = matching_memories(self.actor, MemoryFilter()).only("title", "parent").in_bulk(ids)
        usage.note_given(self.actor, "list", list(named.values()))
        issues = [
            {
                "issue": issue,
                "tone": _TONES[issue.severity],
                "memories": [named[id] for id in issue.affected_ids[:_SHOWN] if id in named],
                "remedy": self._remedy(issue, fleet_id),
            }
            for issue in report.issues
        ]
        return {"report": report, "issues": issues}

    def _remedy(self, issue: HealthIssue, fleet_id: str | None) -> dict[str, str] | None:
        if age := _LISTS.get(issue.code):
            filters = urlencode({"age": age, "fleet_id": fleet_id or ""})
            return {"url": f"{self.url('memories')}?{filters}", "label": "List them all"}
        if issue.code not in _REMEDIES:
            return None
        page, label, right = _REMEDIES[issue.code]
        return {"url": self.url(page), "label": label} if self.may(right) else None
