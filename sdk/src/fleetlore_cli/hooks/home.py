"""The person's private folder: their keys, the folders that they approved, and what waits."""

import fcntl
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

_MAX_LOG_BYTES = 100_000


class Connection(TypedDict):
    url: str
    key: str
    tenant_id: str
    agent_id: str
    fleet: str | None
    compact: bool
    wait_ms: int
    places: dict[str, str]
    """The client's files and its skills folder, as they were named when it was connected."""
    created: list[str]
    """The files, folders and JSON containers that were not there before."""


class Config(TypedDict):
    connections: dict[str, Connection]
    folders: list[str]


class DamagedConfig(Exception):
    pass


def home() -> Path:
    # No variable moves it, since clients hand their hooks and MCP servers different environments.
    # Nor is it in ~/.config, which people keep in public repositories.
    return Path.home() / ".fleetlore-client"


def config_path() -> Path:
    return home() / "config.json"


def folder_of(client: str, *parts: str) -> Path:
    home().mkdir(mode=0o700, exist_ok=True)
    folder = home().joinpath(client, *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def load_config() -> Config:
    try:
        match json.loads(config_path().read_bytes()):
            case {"connections": dict(connections), "folders": list(folders)}:
                return {"connections": connections, "folders": folders}
        cause = "it lacks `connections` or `folders`"
    except FileNotFoundError:
        return {"connections": {}, "folders": []}
    except ValueError as error:
        cause = str(error)
    raise DamagedConfig(f"{config_path()} cannot be read: {cause}. Mend it, or delete it.")


def save_config(config: Config) -> None:
    home().mkdir(exist_ok=True)
    home().chmod(0o700)
    save_json(config_path(), config)


def save_json(path: Path, value: Any) -> None:
    replace_file(path, json.dumps(value, indent=1).encode(), 0o600)


def replace_file(path: Path, data: bytes, mode: int) -> None:
    """At once, so that no reader sees half of it."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def are_approved(config: Config, paths: Iterable[str]) -> bool:
    """Each by where it really is. What was approved is not resolved again: a link may change."""
    places = list(paths)
    return bool(places) and all(
        Path(path).is_absolute()
        and any(Path(path).resolve().is_relative_to(folder) for folder in config["folders"])
        for path in places
    )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def log(client: str, message: str) -> None:
    """A hook must not trouble its agent, so `connect --status` shows these."""
    path = folder_of(client) / "log"
    if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
        path.replace(path.with_suffix(".old"))
    with path.open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n")
