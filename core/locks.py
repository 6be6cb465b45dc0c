"""PostgreSQL's advisory locks. Unless said otherwise, one is held until the transaction ends."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from core.sql import Sql, sql

_EACH = "SELECT pg_advisory_xact_lock(hashtextextended(name, 0)) FROM unnest({names}::text[]) name"


class Lock(NamedTuple):
    key: Sql

    @classmethod
    def of_table(cls, table: str) -> Self:
        """Each tenant has tables of its own, and so has a lock of its own."""
        return cls(Sql(f"'{table}'::regclass::oid::bigint"))

    @classmethod
    def named(cls, name: str) -> Self:
        """All tenants share these locks, so a name that is meant for one must be that one's."""
        return cls(sql("hashtextextended({name}, 0)", name=name))

    def statement(self, *, shared: bool = False) -> Sql:
        """To send in one round trip with what the lock guards."""
        return self._call("pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock")

    def take(self, *, shared: bool = False) -> None:
        self.statement(shared=shared).rows()

    def take_until_released(self) -> None:
        self._call("pg_advisory_lock").rows()

    def try_to_take(self, *, until_released: bool = False, shared: bool = False) -> bool:
        function = "pg_try_advisory_lock" if until_released else "pg_try_advisory_xact_lock"
        return bool(self._call(function + "_shared" * shared).rows()[0][0])

    def release(self) -> None:
        self._call("pg_advisory_unlock").rows()

    def _call(self, function: str) -> Sql:
        return sql(f"SELECT {function}({{key}})", key=self.key)


def lock_each(names: Iterable[str]) -> None:
    sql(_EACH, names=sorted(names)).rows()
