"""The passages in this process's memory. Every one in scope is weighed, and the best are scored."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple
from uuid import UUID

import numpy as np

from core.prepared import run_prepared
from core.sql import sql
from memory.indexing.columns import RANKING, key
from memory.indexing.subjects import key_of
from memory.models import Status, TermCount
from memory.resident.conditions import Conditions, Flags, NotHeld, today
from memory.resident.mirror import Mirror
from memory.resident.postings import Holders, Slots
from memory.resident.residents import residents
from memory.search.contenders import contenders
from memory.search.counts import Count
from memory.search.index import Index, Sharers, Sought
from memory.search.plan import Plan
from memory.search.pool import Pool, newest_first
from memory.search.scope import Scope

MOST_FILTERED = 20_000
"""If more pass a filter that only PostgreSQL can judge, it does the search."""

_FILTERED = "SELECT uuid_send(id) FROM memory_memory WHERE {scope} LIMIT {most}"


_KEPT_VIEWS = 8
_SPEAKERS_AT_ONCE = 5000


class _View(NamedTuple):
    """What a reader has of one version of a table."""

    version: int
    until: float
    """When the next memory expires, in days."""
    in_scope: Flags
    counted: Flags
    words: Count


class ResidentIndex(Index):
    def __init__(self, scope: Scope, mirror: Mirror) -> None:
        super().__init__(scope)
        self._mirror, self._table = mirror, mirror.table
        self._filtered: list[bytes] | None = None
        self._view: _View | None = None
        self._holders: dict[int, Holders] = {}

    @classmethod
    def of(cls, scope: Scope, *, only_reads: bool = False) -> "ResidentIndex | None":
        if (mirror := residents.current(only_reads=only_reads)) is None:
            return None
        index = cls(scope, mirror)
        try:
            with mirror.lock:
                index._seen()
            return index
        except NotHeld:
            rows = run_prepared(sql(_FILTERED, scope=scope.passages, most=MOST_FILTERED + 1))
            index._filtered = [id for (id,) in rows]
            return index if len(rows) <= MOST_FILTERED else None

    def counts(self, terms: Iterable[str]) -> dict[str, Count]:
        wanted = list(terms)
        with self._mirror.lock:
            view = self._seen()
            counts = {
                term: Count(int(np.count_nonzero(view.counted[holders.slots])))
                for term, holders in zip(wanted, self._look_up(list(map(key, wanted))), strict=True)
                if len(holders.slots)
            }
        counts |= {TermCount.ALL_WORDS: view.words} if TermCount.ALL_WORDS in wanted else {}
        return {term: count for term, count in counts.items() if count.readable}

    def speakers(self, most: int) -> list[str]:
        names: set[str] = set()
        with self._mirror.lock:
            (slots,) = (self._seen().counted & self._table["is_said"]).nonzero()
            for start in range(0, len(slots), _SPEAKERS_AT_ONCE):
                names.update(
                    self._table["speaker"][slots[start : start + _SPEAKERS_AT_ONCE]].tolist()
                )
                if len(names) > most:
                    break
        return sorted(names)

    def gather(self, plan: Plan, *, is_crowded: bool = False) -> Pool:
        with self._mirror.lock:
            in_scope = self._current() if is_crowded else self._seen().in_scope
            slots = contenders(plan, self._table, in_scope, self._look_up, wide=is_crowded)
            return self._pool(plan, slots)

    def everything(self, plan: Plan) -> Pool:
        with self._mirror.lock:
            return self._pool(plan, np.flatnonzero(self._seen().in_scope))

    def fetch(self, plan: Plan, ids: Collection[UUID]) -> Pool:
        with self._mirror.lock:
            slots = self._table.find([id.bytes for id in ids])
            return self._pool(plan, slots[self._seen().in_scope[slots]])

    def sharers(self, sought: Sequence[Sought], most: int) -> list[Sharers]:
        table, words = self._table, list({word for each in sought for word in each.name})
        with self._mirror.lock:
            is_wanted = self._current() & np.isnan(table["position"])
            keys = [*map(key, words), *(key_of(each.name) for each in sought)]
            found = [holders.slots for holders in self._look_up(keys)]
            having = dict(zip(words, found, strict=False))
            has_word = np.zeros(table.size, np.bool_)

            def with_all(words: Sequence[str], slots: Slots) -> list[UUID]:
                if not len(slots):
                    return []
                slots = slots[is_wanted[slots]]
                for word in words:
                    has_word[having[word]] = True
                    slots = slots[has_word[slots]]
                    has_word[having[word]] = False
                return [UUID(bytes=id) for id in table["id"][slots[:most]].tolist()]

            return [
                Sharers(
                    with_all(name, beginning),
                    with_all([word for word in name if word != rare], having[rare]) if rare else [],
                )
                for (name, rare), beginning in zip(sought, found[len(words) :], strict=True)
            ]

    def _seen(self) -> _View:
        """Slots hold only under the lock, since another request may catch up between two steps."""
        if self._view is not None and self._view.version == self._table.version:
            return self._view
        self._holders.clear()
        # Readers with the same rights share one scope, unless they filter.
        views: dict[Scope, _View] = {} if self.scope.is_filtered else self._table.views
        view = views.pop(self.scope, None)
        if view is None or view.until <= today():
            view = self._work_out_view()
        self._view = views[self.scope] = view
        if len(views) > _KEPT_VIEWS:
            del views[next(iter(views))]
        return view

    def _work_out_view(self) -> _View:
        table, expiries = self._table, self._table["expires_at"]
        until = expiries[expiries > today()].min(initial=math.inf)
        conditions = Conditions(table)
        if self._filtered is None:
            in_scope = conditions.met(self.scope.q)
        else:
            in_scope = np.zeros(table.size, np.bool_)
            in_scope[table.find(self._filtered)] = True
        counted = conditions.met(self.scope.counted) & table["is_counted"]
        length = round((table["length"] * counted).sum(dtype=np.float64))
        words = Count(int(np.count_nonzero(counted)), occurrences=length)
        return _View(table.version, until, in_scope, counted, words)

    def _current(self) -> Flags:
        in_scope = self._seen().in_scope
        if not self.scope.yields:
            return in_scope
        return np.asarray(in_scope & (self._table["status"] != key(Status.OUTDATED)))

    def _look_up(self, keys: Sequence[int]) -> list[Holders]:
        if new := [each for each in keys if each not in self._holders]:
            self._holders.update(zip(new, self._table.postings.each(new), strict=True))
        return [self._holders[each] for each in keys]

    def _pool(self, plan: Plan, slots: Slots) -> Pool:
        table = self._table
        slots = slots[newest_first(table["id"][slots])]
        # Any slot that is not among them leads to a spare row.
        rows = np.zeros(table.size, np.min_scalar_type(len(slots)))
        rows[slots] = np.arange(1, len(slots) + 1)
        frequencies = np.zeros((len(plan.terms), len(slots) + 1))
        found = self._look_up([key(term.text) for term in plan.terms])
        for of_term, holders in zip(frequencies, found, strict=True):
            of_term[rows[holders.slots]] = holders.counts()
        cosines = np.full(len(slots), np.nan)
        if plan.vector is not None:
            cosines = table.cosines(plan.vector, slots)
        own = {"cosine": cosines, "frequencies": frequencies[:, 1:].T}
        return Pool(table.at(slots, RANKING) | own)
