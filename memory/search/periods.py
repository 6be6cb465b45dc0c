"""How near each candidate is to the period that a query names. Days are its writer's own."""

from datetime import date

import numpy as np

from memory.indexing import dates
from memory.indexing.columns import Columns
from memory.search.plan import Plan
from memory.search.pool import Floats

COLUMNS = ("offset", "begins", "written", "position", "about_first", "about_last")
_EPOCH = date(1970, 1, 1)
_DAYS_A_YEAR = 365.2425


def nearness(plan: Plan, columns: Columns) -> Floats:
    if plan.period is None:
        return np.zeros(len(columns["offset"]))
    if plan.offset is not None or not plan.period.relative:
        return _to(plan.period, columns)
    # An asker who tells no offset is taken to be where the writer is.
    values = np.zeros(len(columns["offset"]))
    for offset in np.unique(columns["offset"]).tolist():
        period = dates.asked_period(plan.query, dates.at_offset(plan.now, offset).date())
        values = np.where(columns["offset"] == offset, _to(period or plan.period, columns), values)
    return values


def _to(period: dates.Period, columns: Columns) -> Floats:
    first, days = (period.first - _EPOCH).days, (period.last - period.first).days + 1

    def since_first(times: Floats) -> Floats:
        if period.any_year:
            return (times - first + 30) % _DAYS_A_YEAR - 30
        return times - first

    undated = np.isnan(columns["begins"])
    start = since_first(
        np.where(undated, columns["written"], columns["begins"]) + columns["offset"] / 1440
    )
    # People tell of things in the days after, and seldom before. What a turn says of its own
    # dates is caught below, so "yesterday" need not reach into today.
    late, early = np.maximum(start - days, 0), np.maximum(-start, 0)
    near = np.where((start >= days) | (early > 0), 0.8 * np.exp(-late / 7 - early / 2), 1.0)
    # When a standing fact was written says little of when it held.
    near *= np.where(undated & np.isnan(columns["position"]), 0.25, 1.0)

    about, about_days = (
        since_first(columns["about_first"]),
        columns["about_last"] - columns["about_first"] + 1,
    )
    overlap = np.minimum(about + about_days, days) - np.maximum(about, 0)
    return np.asarray(np.fmax(near, np.sqrt(np.maximum(overlap, 0) / about_days)))
