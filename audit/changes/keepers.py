"""How the journal reads, writes and shows one kind of thing. A declared model needs no more."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet
from pydantic_core import to_jsonable_python

from audit.changes.history import Step
from audit.models import Effect
from audit.services import Event
from core.actor import Actor
from core.declarations import declaration, declared_models

Row = TypeVar("Row", bound=Model)
Fields = Mapping[str, Any]

STANDING, WITHDRAWN_BY = "standing", "withdrawn_by"
SEALED = "sealed"
"""The key under which an effect keeps an encrypted value."""

SPECIAL: dict[str, "Keeper[Any]"] = {}
"""By thing, those that need more. Each app adds its own in `apps.py`."""


class Keeper(Generic[Row]):
    """`journal` is always a `Revision` when a memory is among what changes."""

    has_obstacles = False
    is_bookkeeping = False
    """Whether its effects only repeat what the change itself says, and so are not listed."""

    def __init__(self, model: type[Row]) -> None:
        self.model, self.declared = model, declaration(model)
        self.thing = str(self.declared.thing)
        self._columns: dict[str, Any] = {each.name: each for each in model._meta.concrete_fields}

    def can_set(self, field: str) -> bool:
        if field == STANDING:
            return self.declared.ends_with is not None
        return field in self._columns and field in (*self.declared.undoable, WITHDRAWN_BY)

    def id_of(self, row: Row) -> UUID:
        id: UUID = getattr(row, self.declared.key)
        return id

    def rows(self) -> QuerySet[Row]:
        return self.model._default_manager.all()

    def load(self, ids: Collection[UUID]) -> dict[UUID, Row]:
        rows = self._among(self.rows(), ids).select_for_update(no_key=True, of=["self"])
        return {self.id_of(row): row for row in rows.order_by("pk")}

    def _among(self, rows: QuerySet[Row], ids: Collection[UUID]) -> QuerySet[Row]:
        return rows.filter(**{f"{self.declared.key}__among": ids})

    def read(self, row: Row, field: str) -> Any:
        if field == STANDING:
            return getattr(row, str(self.declared.ends_with)) is None
        return getattr(row, self._columns[field].attname)

    def noted(self, row: Row, field: str) -> Any:
        """The present value, as an effect keeps it."""
        return to_jsonable_python(self.read(row, field))

    def meaning(self, row: Row, field: str, noted: Any) -> Any:
        return noted if field == STANDING else self._columns[field].to_python(noted)

    def check(self, field: str, noted: Any) -> None:
        """For an imported effect. Raises if its value could not be stored."""
        if field == STANDING:
            if not isinstance(noted, bool):
                raise ValueError("Expected true or false")
        elif noted is not None or not self._columns[field].null:
            self._columns[field].clean(noted, None)

    def combine(self, field: str, value: Any, step: Step) -> Any:
        """The value after a step. It differs from `step.before` if an earlier step is lifted."""
        return step.after

    def obstacle(
        self, journal: Any, row: Row, fields: Fields, lifted: Sequence[Effect]
    ) -> str | None:
        """Why the row cannot go back to these values. Only asked with `has_obstacles`."""
        return None

    def write(
        self, journal: Any, row: Row, fields: Fields, action: str, lifted: Sequence[Effect]
    ) -> None:
        for field, value in fields.items():
            if field == STANDING:
                setattr(row, str(self.declared.ends_with), None if value else journal.now)
            else:
                setattr(row, self._columns[field].attname, value)
        row.save()
        journal.note(*self.events(row, fields, action))

    def events(self, row: Row, fields: Fields, action: str) -> list[Event]:
        return [Event(action, self.thing, self.id_of(row), {"fields": sorted(fields)})]

    def after_undo(self, journal: Any, row: Row) -> None:
        """For a row that an undo has changed."""

    def withdrawable(self) -> QuerySet[Row] | None:
        """The rows that a rollback of their author takes back."""
        return self.rows() if self.declared.author and WITHDRAWN_BY in self._columns else None

    def withdrawal(self, row: Row, rollback_id: UUID) -> Fields:
        return {WITHDRAWN_BY: rollback_id}

    def visible(self, actor: Actor) -> QuerySet[Row]:
        """Those of which an actor that does not administer the tenant may learn."""
        return self.rows().none()

    def shown_to(self, actor: Actor, ids: Collection[UUID]) -> dict[UUID, Row]:
        rows = self.rows() if actor.is_tenant_admin else self.visible(actor)
        return {self.id_of(row): row for row in self._among(rows, ids)}

    def name(self, row: Row) -> str:
        """What a rollback's report calls it."""
        return str(getattr(row, self.declared.named_by or self.declared.key))

    def title(self, actor: Actor, row: Row) -> str:
        return str(row)

    def shown(self, actor: Actor, row: Row, field: str, noted: Any) -> Any:
        return noted is not None if field == WITHDRAWN_BY else noted

    def differ(self, row: Row, field: str, before: Any, after: Any) -> bool:
        """For two values that are shown alike."""
        return False

    def require_may_undo(self, actor: Actor, row: Row) -> None:
        """For an agent that undoes a change of its own, or a reviewer."""


def keepers() -> dict[str, Keeper[Any]]:
    things = {declaration(model).thing: model for model in declared_models()}
    plain = {t: Keeper(model) for t, model in things.items() if t and t not in SPECIAL}
    return SPECIAL | plain


def keeper_of(thing: str | Model) -> Keeper[Any]:
    name = thing if isinstance(thing, str) else str(declaration(thing).thing)
    return SPECIAL.get(name) or keepers()[name]


def add(*special: Keeper[Any]) -> None:
    SPECIAL.update({keeper.thing: keeper for keeper in special})


class Bookkeeping(Keeper[Any]):
    is_bookkeeping = True

    def events(self, row: Any, fields: Fields, action: str) -> list[Event]:
        return [Event(action, self.thing, row.id)]
