"""Requests that wait on disk, oldest first. The server takes each only once, however often sent."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from fleetlore_cli.hooks.home import folder_of, log, save_json

MAX_ITEMS = 2000
MAX_BYTES = 20 * 1024 * 1024


class Item(TypedDict):
    path: str
    body: dict[str, Any]
    folders: list[str]
    failures: NotRequired[int]


def waiting(client: str) -> list[Path]:
    folder = folder_of(client, "spool")
    return [folder / name for name in sorted(path.name for path in folder.glob("[0-9]*"))]


def add(client: str, *items: Item) -> None:
    """The caller holds the sessions' lock, so no two get one number."""
    paths = waiting(client)
    # The clock may have been set back.
    first = max(time.time_ns(), int(paths[-1].name) + 1 if paths else 0)
    for number, item in enumerate(items, first):
        paths.append(folder_of(client, "spool") / f"{number:020}")
        save_json(paths[-1], item)
    size = 0
    for count, path in enumerate(reversed(paths), 1):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
            if count > MAX_ITEMS or size > MAX_BYTES:
                path.unlink()
                log(client, "The spool is full, so its oldest capture was dropped.")
