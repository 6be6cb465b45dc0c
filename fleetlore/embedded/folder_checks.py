"""Whether a data folder is the one that was meant. Asking creates nothing."""

import os
from typing import Any

from fleetlore.embedded.folder import DataFolder
from fleetlore.errors import StartError

NAME_THE_FOLDER = "Name the server's folder with --data-dir or FLEETLORE_DATA_DIR"


def is_in_use(folder: DataFolder) -> bool:
    has_database = bool(os.environ.get("DATABASE_URL")) or folder.cluster.exists()
    return folder.secret_key_file.exists() and has_database


def require_in_use(folder: DataFolder) -> None:
    if not folder.secret_key_file.exists():
        raise StartError(
            f"{folder.path} is no server's data folder: it has no keys/secret_key. "
            f"{NAME_THE_FOLDER}."
        )
    if not is_in_use(folder):
        raise StartError(
            f"{folder.path} holds no database. {NAME_THE_FOLDER}, "
            "and set DATABASE_URL if the server has one."
        )


def require_no_other_folder(folder: DataFolder) -> None:
    """Before a folder is begun. With a new secret key and an empty erasure registry, a server
    would fail its audit checks, lose its provider keys and take erased text in again.
    """
    url = os.environ.get("DATABASE_URL")
    if not url or folder.secret_key_file.exists() or not _has_tenants(url):
        return
    # Another process on this folder may have just made the key, and then the first tenant.
    if not folder.secret_key_file.exists():
        raise StartError(
            f"The database belongs to a server whose secret key is not in {folder.path}. "
            f"{NAME_THE_FOLDER}. If that is lost, put back its keys/ and erasures/, or write "
            f"50 random characters to {folder.secret_key_file} and do without them."
        )


def _has_tenants(url: str) -> bool:
    # Not through Django, whose settings would make the folder.
    import environ
    import psycopg

    parts = environ.Env.db_url_config(url, engine="core.postgres")
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    options: dict[str, Any] = {
        "connect_timeout": 10,
        "dbname": parts.get("NAME"),
        **{name.lower(): parts.get(name) for name in ("USER", "PASSWORD", "HOST", "PORT")},
        **parts.get("OPTIONS", {}),
    }
    given = {name: value for name, value in options.items() if name in known and value}
    try:
        with psycopg.connect(**given) as database:
            return database.execute("SELECT FROM public.tenants_tenant LIMIT 1").rowcount > 0
    except psycopg.errors.UndefinedTable:
        return False
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0]
        raise StartError(f"Cannot use the database in DATABASE_URL: {cause}") from None
