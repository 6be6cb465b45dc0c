import os
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import NotSupportedError, ProgrammingError, connection
from django.db.migrations.executor import MigrationExecutor
from psycopg.errors import InsufficientPrivilege
from tqdm import tqdm

from tenants import migrating

SOME_BEHIND = 3
"""The exit status when the shared tables are current, and so the server can run."""
# Each has its own connections, and in a container the count of cores is the host's.
_USUAL_PROCESSES = min(os.cpu_count() or 1, 8)


class Command(BaseCommand):
    help = "Migrates the shared tables, then every tenant that is behind."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--processes", type=int, help="By default, one a core, up to 8.")
        parser.add_argument("--status", action="store_true", help="Only name those behind.")

    def handle(self, *args: Any, processes: int | None, status: bool, **options: Any) -> None:
        if not status:
            try:
                connection.prepare_database()
            except NotSupportedError as error:
                raise CommandError(str(error)) from None
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if status:
                raise CommandError("The shared tables are behind.")
            self._migrate_shared()
        behind = migrating.behind()
        if status:
            problems = [tenant.slug for tenant in behind]
        else:
            results = migrating.migrate(behind, processes=processes or _USUAL_PROCESSES)
            progress = tqdm(results, "Migrating", len(behind), disable=None if behind else True)
            problems = [f"{tenant.slug}: {reason}" for tenant, reason in progress if reason]
        if problems:
            listed = "".join(f"\n  {problem}" for problem in problems)
            raise CommandError(f"These tenants are behind:{listed}", returncode=SOME_BEHIND)
        if status:
            self.stdout.write("Every tenant is up to date.")

    def _migrate_shared(self) -> None:
        try:
            call_command("migrate_schemas", shared=True, verbosity=0, interactive=False)
        except ProgrammingError as error:
            if not isinstance(error.__cause__, InsufficientPrivilege):
                raise
            raise CommandError(
                f"{str(error).splitlines()[0]}. The role in DATABASE_URL must own its database, "
                "in which an administrator has run CREATE EXTENSION vector."
            ) from None
