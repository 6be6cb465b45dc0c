from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db.models import CharField, ForeignKey, Lookup, UUIDField

from core.actor import DELETED


@ForeignKey.register_lookup
@UUIDField.register_lookup
class Among(Lookup):
    """`in`, for thousands of UUIDs. It sends one array, and not a parameter for each."""

    lookup_name = "among"
    prepare_rhs = False

    def __init__(self, lhs: Any, ids: Iterable[UUID]) -> None:
        super().__init__(lhs, ",".join(id.hex for id in ids))

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        if not self.rhs:
            raise EmptyResultSet
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::uuid[])", (*params, f"{{{self.rhs}}}")


@CharField.register_lookup
class Named(Lookup):
    """The agent of this name, and any deleted one that had it. It is never a ground for a right."""

    lookup_name = "named"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} IN (%s, %s)", (*params, self.rhs, self.rhs + DELETED)
