"""Migrates the tenants' schemas side by side. Each records its own progress, so a rerun resumes."""

import multiprocessing
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState
from django_tenants.utils import quote_schema_name, tenant_context

from core.sql import Sql
from tenants.models import Tenant
from tenants.schemas import migrations_in_order

Key = tuple[str, str]


def behind() -> list[Tenant]:
    return [tenant for tenant in Tenant.objects.order_by("slug") if _is_behind(tenant)]


def migrate(tenants: Sequence[Tenant], *, processes: int) -> Iterator[tuple[Tenant, str | None]]:
    """Each tenant, with the reason if it failed."""
    # A forked process must not share a connection with this one.
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    forking = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(processes, forking, initializer=_end_with_parent) as pool:
        yield from zip(tenants, pool.map(_attempt, tenants), strict=True)


def _end_with_parent() -> None:
    """An orphan would wait for work for ever, and keep the lock that a rerun needs."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _applied(tenant: Tenant) -> frozenset[Key]:
    # By its full name, or a schema that has lost this table would read the shared one.
    table = f"{quote_schema_name(tenant.schema_name)}.django_migrations"
    return frozenset(Sql(f"SELECT app, name FROM {table}").rows())


def _is_behind(tenant: Tenant) -> bool:
    try:
        return not _applied(tenant).issuperset(migrations_in_order())
    except DatabaseError:
        return True


def _attempt(tenant: Tenant) -> str | None:
    try:
        applied = _applied(tenant)
        with tenant_context(tenant):
            executor, state = _start_from(applied)
            executor.migrate(executor.loader.graph.leaf_nodes(), state=state.clone())
    except Exception as error:
        # The lines after the first quote rows.
        return f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
    finally:
        # So that the pool can replace one that has met too many tenants.
        connection.close()
    return None


@cache
def _start_from(applied: frozenset[Key]) -> tuple[MigrationExecutor, ProjectState]:
    """Loading the models of the past takes longer than most migrations, so tenants share them."""
    executor = MigrationExecutor(connection)
    loader = executor.loader
    state = loader.project_state([key for key in migrations_in_order() if key in applied])
    state.apps  # noqa: B018 (renders them)
    return executor, state
