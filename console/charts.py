"""Charts as numbers for an SVG template, since the pages run no script that could draw them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.utils import timezone

from core.actor import Actor
from core.tenancy import current_tenant
from memory.activity import Interval, activity, affordable_since


class Span(NamedTuple):
    label: str
    step: timedelta
    steps: int
    time_format: str

    @property
    def length(self) -> timedelta:
        return self.step * self.steps


SPANS = {
    "5m": Span("5 minutes", timedelta(seconds=10), 30, "%H:%M:%S"),
    "1h": Span("Hour", timedelta(minutes=2), 30, "%H:%M"),
    "24h": Span("Day", timedelta(hours=1), 24, "%a %H:%M"),
    "7d": Span("Week", timedelta(hours=6), 28, "%a %H:%M"),
    "30d": Span("Month", timedelta(days=1), 30, "%d %b"),
}


class Bar(NamedTuple):
    left: float
    top: float
    width: float
    height: float
    label: str


class Chart(NamedTuple):
    name: str
    title: str
    headline: str
    note: str
    bars: list[Bar]
    first: str
    query: str
    """For the page that lists what it counts."""


def _default_span() -> str:
    """The last day. A shorter one, if that holds the tenant's life, or a longer would cost more."""
    now, edge = timezone.now(), affordable_since()
    for name, longer in (("5m", "1h"), ("1h", "24h")):
        is_enough = now - SPANS[name].length < current_tenant().created_at
        if is_enough or (edge is not None and now - SPANS[longer].length < edge):
            return name
    return "24h"


def activity_charts(actor: Actor, asked: str | None, agent_id: str | None = None) -> dict[str, Any]:
    chosen = asked if asked in SPANS else _default_span()
    span = SPANS[chosen]
    intervals, whole = activity(actor=actor, step=span.step, steps=span.steps, agent_id=agent_id)
    first = whole.start.strftime(span.time_format)

    def chart(name: str, title: str, headline: str, note: str) -> Chart:
        rows = {
            "show": name,
            "since": f"{whole.start:%Y-%m-%dT%H:%M:%S}",
            "agent_id": agent_id or "",
        }
        bars = _bars(intervals, name, span)
        return Chart(name, title, headline, note, bars, first, urlencode(rows))

    def counted(name: str, title: str) -> Chart:
        peak = max(getattr(each, name) for each in intervals)
        return chart(name, title, f"{getattr(whole, name):,}", f"peak {peak:,}" if peak else "")

    median, slow = "–", ""
    if whole.median_ms is not None:
        median, slow = f"{whole.median_ms:.0f} ms", f"p95 {whole.p95_ms:.0f} ms"
    charts = [
        counted("writes", "Writes"),
        counted("searches", "Searches"),
        chart("median_ms", "Median search time", median, slow),
        counted("redactions", "Writes with redactions"),
        counted("refusals", "Refusals"),
    ]
    return {"charts": charts, "spans": SPANS, "span": chosen}


def _bars(intervals: Sequence[Interval], name: str, span: Span) -> list[Bar]:
    """In percent of the chart."""
    values = [getattr(each, name) or 0 for each in intervals]
    width, peak, bars = 100 / len(values), max(values), []
    for place, (each, value) in enumerate(zip(intervals, values, strict=True)):
        if value:
            height = round(max(100 * value / peak, 3), 1)
            label = f"{each.start.strftime(span.time_format)}: {value:,.0f}"
            left, top = round(place * width, 2), round(100 - height, 1)
            bars.append(Bar(left, top, round(0.75 * width, 2), height, label))
    return bars
