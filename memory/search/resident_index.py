"""The passages in this process's memory. Every one in scope is weighed, and the best are scored."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

import numpy as np

from core.prepared import run_prepared
from core.sql import sql
from memory.indexing.columns import RANKING, key
from memory.indexing.subjects import Name, key_of
from memory.models import Status, TermCount
from memory.resident.conditions import Conditions, Flags, NotHeld
from memory.resident.mirror import Mirror
from memory.resident.postings import Entries, Slots, counts_in, slots_of
from memory.resident.residents import residents
from memory.resident.table import Table
from memory.search.contenders import contenders
from memory.search.counts import Count
from memory.search.index import Index, Sharers, Sought
from memory.search.plan import Plan
from memory.search.pool import Pool
from memory.search.scope import Scope

MOST_FILTERED = 20_000
"""If more pass a filter that only PostgreSQL can judge, it does the search."""

_FILTERED = "SELECT uuid_send(id) FROM memory_memory WHERE {scope} LIMIT {most}"


@dataclass
class _View:
    """What a reader has of one version of a table."""

    version: int
    in_scope: Flags
    counted: Flags


class ResidentIndex(Index):
    def __init__(self, scope: Scope, mirror: Mirror) -> None:
        super().__init__(scope)
        self._mirror = mirror
        self._filtered: list[bytes] | None = None
        self._view: _View | None = None

    @classmethod
    def of(cls, scope: Scope) -> "ResidentIndex | None":
        if (mirror := residents.current()) is None:
            return None
        index = cls(scope, mirror)
        try:
            with index._seen():
                return index
        except NotHeld:
            rows = run_prepared(sql(_FILTERED, scope=scope.passages, most=MOST_FILTERED + 1))
            index._filtered = [id for (id,) in rows]
            return index if len(rows) <= MOST_FILTERED else None

    @contextmanager
    def _seen(self) -> Iterator[tuple[Table, _View]]:
        """Slots hold only inside, since another request may catch up between two steps."""
        with self._mirror.lock:
            table = self._mirror.table
            if self._view is None or self._view.version != table.version:
                conditions = Conditions(table)
                if self._filtered is None:
                    in_scope = conditions.met(self.scope.q)
                else:
                    in_scope = _marked(table, table.find(self._filtered))
                counted = conditions.met(self.scope.counted) & table["is_counted"]
                self._view = _View(table.version, in_scope, counted)
            yield table, self._view

    def counts(self, terms: Iterable[str]) -> dict[str, Count]:
        wanted = list(terms)
        with self._seen() as (table, view):
            found = table.postings.each(list(map(key, wanted)))
            counts = {
                term: Count(int(np.count_nonzero(view.counted[slots_of(entries)])))
                for term, entries in zip(wanted, found, strict=True)
                if len(entries)
            }
            if TermCount.ALL_WORDS in wanted:
                words = round(table["length"].sum(where=view.counted, dtype=np.float64))
                counts[TermCount.ALL_WORDS] = Count(int(np.count_nonzero(view.counted)), 0, words)
        return {term: count for term, count in counts.items() if count.readable}

    def gather(self, plan: Plan, *, is_crowded: bool = False) -> Pool:
        with self._seen() as (table, view):
            in_scope = self._current(table, view) if is_crowded else view.in_scope
            postings = _postings(plan, table)
            slots = contenders(plan, table, in_scope, postings, is_crowded=is_crowded)
            return _pool(plan, table, slots, postings)

    def everything(self, plan: Plan) -> Pool:
        with self._seen() as (table, view):
            return _pool(plan, table, np.flatnonzero(view.in_scope), _postings(plan, table))

    def fetch(self, plan: Plan, ids: Collection[UUID]) -> Pool:
        with self._seen() as (table, view):
            slots = table.find([id.bytes for id in ids])
            return _pool(plan, table, slots[view.in_scope[slots]], _postings(plan, table))

    def sharers(self, sought: Sequence[Sought], most: int) -> list[Sharers]:
        words = list({word for each in sought for word in each.name})
        with self._seen() as (table, view):
            is_wanted = self._current(table, view) & np.isnan(table["position"])
            keys = [*map(key, words), *(key_of(each.name) for each in sought)]
            found = list(map(slots_of, table.postings.each(keys)))
            having = dict(zip(words, found, strict=False))
            has_word = np.zeros(table.size, np.bool_)

            def with_all(name: Name, slots: Slots) -> list[UUID]:
                slots = slots[is_wanted[slots]]
                for word in name if len(slots) else ():
                    has_word[having[word]] = True
                    slots = slots[has_word[slots]]
                    has_word[having[word]] = False
                return [UUID(bytes=id) for id in table["id"][slots[:most]].tolist()]

            return [
                Sharers(with_all(name, begin), with_all(name, having[rare]) if rare else [])
                for (name, rare), begin in zip(sought, found[len(words) :], strict=True)
            ]

    def _current(self, table: Table, view: _View) -> Flags:
        if not self.scope.yields:
            return view.in_scope
        return np.asarray(view.in_scope & (table["status"] != key(Status.OUTDATED)))


def _marked(table: Table, slots: Slots) -> Flags:
    flags = np.zeros(table.size, np.bool_)
    flags[slots] = True
    return flags


def _postings(plan: Plan, table: Table) -> list[Entries]:
    return table.postings.each([key(term.text) for term in plan.terms])


def _pool(plan: Plan, table: Table, slots: Slots, postings: list[Entries]) -> Pool:
    """The slots are in order."""
    frequencies = np.zeros((len(slots), len(postings)))
    is_pooled = _marked(table, slots)
    for column, entries in enumerate(postings):
        pooled = entries[is_pooled[slots_of(entries)]]
        frequencies[slots.searchsorted(slots_of(pooled)), column] = counts_in(pooled)
    cosines = (
        np.full(len(slots), np.nan) if plan.vector is None else table.cosines(plan.vector, slots)
    )
    return Pool(table.at(slots, RANKING) | {"cosine": cosines, "frequencies": frequencies})
