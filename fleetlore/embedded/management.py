"""Gives management commands the data folder and the services that they need."""

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fleetlore.embedded import folder_checks
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.services import available
from fleetlore.errors import StartError
from fleetlore.production import require_safe_if_on

COMMANDS_WITHOUT_DATABASE = {
    "check",
    "collectstatic",
    "compilemessages",
    "diffsettings",
    "findstatic",
    "help",
    "makemessages",
    "spectacular",
    "startapp",
    "version",
}
# An empty database will do for these.
COMMANDS_WITHOUT_DATA = {"makemigrations", "sqlmigrate", "squashmigrations"}
MIGRATING_COMMANDS = {"migrate", "migrate_all", "migrate_schemas", "prepare"}
OPTIONS_THAT_ONLY_LOOK = {"--check", "--plan", "--status"}


def manage(argv: list[str]) -> None:
    from django.core.management import execute_from_command_line

    arguments = _take_data_dir(argv[1:])
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleetlore.settings")
    require_safe_if_on(os.environ)
    with _folder_for(arguments) as folder, _services_for(arguments, folder), _plain_errors(folder):
        execute_from_command_line([argv[0], *arguments])


def _take_data_dir(arguments: list[str]) -> list[str]:
    """Moves `--data-dir` into the environment. What follows `--` is another program's."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser("manage", add_help=False, allow_abbrev=False)
    parser.add_argument("--data-dir", type=Path)
    found, others = parser.parse_known_args(arguments[:end])
    if found.data_dir:
        os.environ["FLEETLORE_DATA_DIR"] = str(found.data_dir.absolute())
    return others + arguments[end:]


@contextmanager
def _folder_for(arguments: Sequence[str]) -> Iterator[DataFolder]:
    """Loading the settings makes the folder, so it is vetted before that."""
    folder = DataFolder.from_environment()
    if not _needs_data(arguments) and not folder_checks.is_in_use(folder):
        if _needs_database(arguments):
            folder_checks.require_no_other_folder(folder)
        with tempfile.TemporaryDirectory(prefix="fleetlore-") as scratch:
            os.environ["FLEETLORE_DATA_DIR"] = scratch
            yield DataFolder(Path(scratch))
        return
    if _migrates(arguments) and os.environ.get("FLEETLORE_DATA_DIR"):
        folder_checks.require_no_other_folder(folder)
    else:
        folder_checks.require_in_use(folder)
    yield folder


@contextmanager
def _services_for(arguments: Sequence[str], folder: DataFolder) -> Iterator[None]:
    if not _needs_database(arguments):
        yield
        return
    with available(folder) as services:
        # `dbshell` looks for psql on the PATH.
        programs = [str(service.programs) for service in services]
        os.environ["PATH"] = os.pathsep.join([*programs, *os.get_exec_path()])
        yield


@contextmanager
def _plain_errors(folder: DataFolder) -> Iterator[None]:
    from django.db import OperationalError, ProgrammingError
    from psycopg.errors import UndefinedTable

    try:
        yield
    except OperationalError as error:
        cause = str(error).partition("\n")[0]
        raise StartError(f"The database failed: {cause}. Check DATABASE_URL.") from None
    except ProgrammingError as error:
        if not isinstance(error.__cause__, UndefinedTable):
            raise
        raise StartError(
            f"The database of {folder.path} lacks a table. {folder_checks.NAME_THE_FOLDER}, "
            "and check DATABASE_URL. If both are right, run `fleetlore migrate`."
        ) from None


def _needs_database(arguments: Sequence[str]) -> bool:
    options = {argument.partition("=")[0] for argument in arguments}
    if not arguments or options & {"-h", "--help", "--version"}:
        return False
    return arguments[0] not in COMMANDS_WITHOUT_DATABASE or "--database" in options


def _needs_data(arguments: Sequence[str]) -> bool:
    if not _needs_database(arguments):
        return False
    tries_models = " ".join(arguments).replace("=", " ") == "doctor --only models"
    return arguments[0] not in COMMANDS_WITHOUT_DATA and not tries_models


def _migrates(arguments: Sequence[str]) -> bool:
    is_migrating = bool(arguments) and arguments[0] in MIGRATING_COMMANDS
    return is_migrating and OPTIONS_THAT_ONLY_LOOK.isdisjoint(arguments)
