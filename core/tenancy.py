from typing import Any

from django.db import connection


def current_tenant() -> Any:
    """The tenant whose schema this thread is in. Its model lives in a package above this one."""
    return connection.tenant  # type: ignore[attr-defined]


def leave_tenant() -> None:
    connection.set_schema_to_public()  # type: ignore[attr-defined]
