import os
from unittest import mock

from click.testing import CliRunner
from django.db import connection

from core.batching import flush_all
from fleetlore.cli import main
from lifecycle.recovery import drift
from tenants.models import Tenant
from tests.conftest import inside
from tests.settings import folder


def fleetlore(*arguments, status=0):
    """Runs a command on the tests' own data folder, and gives what it printed."""
    flush_all()
    # Django is set up already, and doing that again would take over pytest's logging.
    with mock.patch.dict(os.environ), mock.patch("django.setup"):
        command = [*map(str, arguments), f"--data-dir={folder.path}"]
        result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def run_sql(statements, slug="acme"):
    with inside(slug), connection.cursor() as cursor:
        cursor.execute(statements)
        return cursor.fetchall() if cursor.description else None


def schema_of(slug):
    return Tenant.objects.get(slug=slug).schema_name


def faults():
    return "\n".join(f"{each.subject}: {each.message} {each.fix}" for each in drift.faults())
