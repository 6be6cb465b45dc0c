"""Stores an export's records. A row that is here already is left as it is, so any can be resent."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError, transaction

from audit import services as audit
from audit.changes.journal import ONE_AT_A_TIME
from core.actor import Actor
from core.errors import Conflict, FleetloreError, Invalid, Unavailable
from core.schema import validated
from governance.refusals import refusal_event
from governance.users import enrol_users
from knowledge.facts import earlier_guesses
from lifecycle.porting import format
from lifecycle.porting.kinds import kinds
from lifecycle.porting.kinds.base import Kind
from lifecycle.porting.results import RowResult
from memory.changes.adoption import adopt
from memory.erased.tombstones import Erased, erased_keys
from memory.writing.revising import revision


def import_records(
    *, actor: Actor, records: Sequence[dict[str, Any]], dry_run: bool
) -> list[RowResult]:
    """Each is stored or refused by itself."""
    actor.require_tenant_admin()
    actor.require_may_add()
    for header in (record for record in records if record.get("record") == "header"):
        if header.get("format") != format.NAME or header.get("version") not in format.READ:
            message = f"This server reads versions up to {format.VERSION} of Fleetlore's format"
            raise Invalid.field("records", message)

    results: list[RowResult] = []
    for name, rows in itertools.groupby(enumerate(records), lambda row: str(row[1].get("record"))):
        if name in kinds():
            results += _Run(actor, kinds()[name](), dry_run=dry_run).take(dict(rows))
        elif name in ("header", "query", "end"):
            results += (RowResult(index=index, status="present") for index, _ in rows)
        else:
            unknown = Invalid.field("record", f"Expected one of: {', '.join(kinds())}")
            results += (RowResult.refusal(index, unknown) for index, _ in rows)
    if not dry_run:
        with transaction.atomic():
            ONE_AT_A_TIME.take()
            adopt(apps)
            if any(record.get("record") == "ruling" for record in records):
                earlier_guesses.enqueue()
    return results


class _Run:
    """Records of one kind. Each step answers for some, and leaves the rest in `_records`."""

    def __init__(self, actor: Actor, kind: Kind[Any, Any], *, dry_run: bool) -> None:
        self._actor, self._kind, self._dry_run = actor, kind, dry_run
        self._records: dict[int, Any] = {}
        self._rows: dict[int, Any] = {}
        self._results: list[RowResult] = []
        self._audited: list[audit.Event] = []

    def take(self, given: dict[int, dict[str, Any]]) -> list[RowResult]:
        for index, fields in given.items():
            with self._judging(index):
                rest = {name: value for name, value in fields.items() if name != "record"}
                self._records[index] = validated(self._kind.record, rest)
        self._drop_present()
        for index, record in list(self._records.items()):
            with self._judging(index):
                self._rows[index] = self._kind.build(record)
        self._drop_erased()
        waiting = self._drop_unfounded()
        if not self._dry_run:
            self._store()
        return self._results + [
            RowResult(index=index, status="imported", needs=waiting.get(index, []))
            for index in self._records
        ]

    @contextmanager
    def _judging(self, index: int) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            # No fault of the row's, which a later try may store.
            raise
        except FleetloreError as error:
            self._refuse(index, error)

    def _refuse(self, index: int, error: FleetloreError) -> None:
        self._records.pop(index, None)
        self._results.append(RowResult.refusal(index, error))
        if error.audited:
            self._audited.append(refusal_event(error, "imported record"))

    def _drop_present(self) -> None:
        keys = {index: self._kind.key_of(record) for index, record in self._records.items()}
        known = self._kind.present(keys.values())
        for index, key in keys.items():
            if key in known:
                del self._records[index]
                self._results.append(RowResult(index=index, status="present"))
            known.add(key)

    def _drop_erased(self) -> None:
        traces = {
            index: {
                *self._kind.traces(record, self._rows[index]),
                *(id for _, id in self._kind.needs(record)),
            }
            for index, record in self._records.items()
        }
        erased = erased_keys(key for keys in traces.values() for key in keys)
        for index in (index for index, keys in traces.items() if keys & erased):
            self._refuse(index, Erased())

    def _drop_unfounded(self) -> dict[int, list[UUID]]:
        """A dry run has stored nothing, so it returns what is lacking instead of refusing it."""
        kind, stored, waiting = self._kind, self._stored_references(), {}
        for index, record in list(self._records.items()):
            lacking = [need for need in kind.needs(record) if need not in stored]
            with self._judging(index):
                if lacking and self._dry_run:
                    waiting[index] = [id for _, id in lacking]
                elif lacking:
                    message = "It refers to the {} {}, which is not here.".format(*lacking[0])
                    raise Conflict(message, code="MISSING_REFERENCE")
                else:
                    kind.check(record, self._rows[index])
                    stored.add((kind.name, self._rows[index].pk))
        return waiting

    def _stored_references(self) -> set[tuple[str, UUID]]:
        wanted = defaultdict(set)
        for record in self._records.values():
            for name, id in self._kind.needs(record):
                wanted[name].add(id)
        return {
            (name, id)
            for name, ids in wanted.items()
            for id in kinds()[name]().rows().filter(pk__in=ids).values_list("pk", flat=True)
        }

    def _store(self) -> None:
        if self._records:
            self._kind.warm_up([self._rows[index] for index in self._records])
            if not self._commit(list(self._records)):
                # The database has found a clash, and does not say whose.
                for index in list(self._records):
                    with self._judging(index):
                        if not self._commit([index]):
                            raise Conflict("Its id, name or number is taken by another row.")
        with transaction.atomic():
            audit.record_all(self._actor, self._audited)

    def _commit(self, indices: list[int]) -> bool:
        batch = [(self._records[index], self._rows[index]) for index in indices]
        try:
            # Alone, since records lean on stored rows that an erasure or a merge may be locking.
            with revision(self._actor) as pending:
                enrol_users(self._kind.user_of(record) for record, _ in batch)
                self._kind.store_all(pending, batch)
        except (IntegrityError, ObjectDoesNotExist):
            return False
        return True
