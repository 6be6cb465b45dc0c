"""A kind of record: how its rows are read for an export, and stored again by an import."""

import functools
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar
from uuid import UUID

from django.db.models import ForeignKey, Model, Q, QuerySet

from audit import services as audit
from core.declarations import has_users
from core.schema import Input
from core.users import User
from governance.screening import Screen, suspect_content, threats_in
from governance.users import portable_id, ported
from lifecycle.porting.entity_names import Namer
from lifecycle.porting.records import Identified, Record
from memory.writing.revising import Revision

R = TypeVar("R", bound=Record)
M = TypeVar("M", bound=Model)
Row = dict[str, Any]


class Kind(Generic[R, M]):
    """A record's field is the column of the same name, unless `columns` or a method says else."""

    name: ClassVar[str]
    record: type[R]
    model: type[M]
    columns: ClassVar[Mapping[str, str]] = {}
    order: ClassVar[Sequence[str]] = ("pk",)
    rows_at_once: ClassVar[int] = 50
    """Few, since one may hold a megabyte."""
    key: ClassVar[Sequence[str]] = ("id",)
    """The columns by which a row is known to be here already."""
    refers_to: ClassVar[Mapping[str, str]] = {}
    """The fields that hold the id of an earlier record, with its kind."""

    def __init__(self) -> None:
        stored = {field.attname for field in self.model._meta.concrete_fields}
        named = {field: self.columns.get(field, field) for field in self.record.model_fields}
        self._copied = {field: column for field, column in named.items() if column in stored}

    def rows(self) -> QuerySet[M]:
        return self.model._default_manager.all()

    def exported(self, named: Namer, user: User | None) -> Iterator[Row]:
        rows, id_of = self.to_export(), functools.lru_cache(maxsize=4096)(portable_id)
        rows = rows if user is None else rows.filter(self.of_a_user(user.key))
        for row in rows.order_by(*self.order).iterator(self.rows_at_once):
            copied = {field: getattr(row, column) for field, column in self._copied.items()}
            if has_users(self.model):
                copied["user_id"] = row.user_key and id_of(row.user_key)
            yield {"record": self.name} | copied | self.describe(row, named)

    def of_a_user(self, key: UUID) -> Q:
        """Their own rows, or else those that refer to one."""
        if has_users(self.model):
            return Q(user_key=key)
        related = [f for f in self.model._meta.concrete_fields if isinstance(f, ForeignKey)]
        owned = [(f"{f.name}__user_key", key) for f in related if has_users(f.related_model)]
        return Q(*owned, _connector=Q.OR) if owned else Q(pk__in=[])

    def user_of(self, record: Any) -> User | None:
        return ported(record.user_id) if has_users(self.model) and record.user_id else None

    def to_export(self) -> QuerySet[Any]:
        return self.rows()

    def describe(self, row: Any, named: Namer) -> Row:
        """The fields that are no plain copy of a column."""
        return {}

    def build(self, record: R) -> M:
        """Unsaved, with its text screened. What it refers to may not be stored."""
        return self.copy(record)

    def copy(self, record: R, **columns: Any) -> M:
        return self.model(**self.columns_of(record) | columns)

    def columns_of(self, record: R) -> Row:
        columns = {column: getattr(record, field) for field, column in self._copied.items()}
        return columns | ({"user_key": user.key} if (user := self.user_of(record)) else {})

    def key_of(self, record: R) -> tuple[Hashable, ...]:
        fields = {column: field for field, column in self._copied.items()}
        return tuple(getattr(record, fields[column]) for column in self.key)

    def present(self, keys: Collection[tuple[Hashable, ...]]) -> set[tuple[Hashable, ...]]:
        # By each column apart, which finds a few too many, in time that is linear.
        wanted = {
            f"{column}__in": values
            for column, values in zip(self.key, zip(*keys, strict=True), strict=False)
            if None not in values
        }
        return set(self.rows().filter(**wanted).values_list(*self.key)) if keys else set()

    def needs(self, record: R) -> list[tuple[str, UUID]]:
        ids = ((kind, getattr(record, field)) for field, kind in self.refers_to.items())
        return [(kind, id) for kind, id in ids if id is not None]

    def traces(self, record: R, row: M) -> list[UUID | str]:
        """What an erasure of it would have left a tombstone for."""
        return [record.id] if isinstance(record, Identified) else []

    def check(self, record: R, row: M) -> None:
        """Raises if it clashes with what is stored. All that it refers to is stored."""

    def warm_up(self, rows: Sequence[M]) -> None:
        """Slow work, before any lock is taken."""

    def store_all(self, pending: Revision, batch: Sequence[tuple[R, M]]) -> None:
        for record, row in batch:
            self.store(pending, record, row)
            pending.note(self.event(row))

    def store(self, pending: Revision, record: R, row: M) -> None:
        row.save(force_insert=True)

    def event(self, row: M) -> audit.Event:
        return audit.Event("import", self.name, getattr(row, self.key[0]))


def masked(record: Input, *names: str) -> Row:
    """For text with no review queue to wait in, which is refused if it is suspect."""
    fields = Screen("write").fields({name: getattr(record, name) for name in names})
    if threats := threats_in(fields):
        raise suspect_content(threats)
    return fields


def as_json(part: Any) -> Any:
    return part and part.model_dump(mode="json", exclude_unset=True)
