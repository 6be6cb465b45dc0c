"""The cache of installed programs, which all of a user's data folders share."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from fleetlore.embedded.child import Child, python_module
from fleetlore.embedded.locks import Lock, open_lock


def installed(name: str, specs: Sequence[str], *, for_another_user: bool = False) -> Path:
    """Return the `bin` folder of a set of conda-forge packages, downloading them on first use."""

    def download(prefix: Path, lock: Lock) -> None:
        # In a process of its own, the solver gives its memory back and can be interrupted.
        command = python_module("fleetlore.embedded.download", prefix, *specs)
        Child(f"Installing {name}", command, lock=lock).run()

    return cached(name, download, for_another_user=for_another_user) / "bin"


def cached(
    name: str, fill: Callable[[Path, Lock], None], *, for_another_user: bool = False
) -> Path:
    """Return a folder of the cache, which one process fills on first use."""
    # Root's own cache is in a home folder that no other user may enter.
    default_cache = Path("/var/cache") if for_another_user else Path.home() / ".cache"
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or default_cache).resolve() / "fleetlore" / name
    complete = prefix / ".complete"
    if complete.exists():
        return prefix

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open_lock(prefix.with_name(f"{name}.lock")) as lock:
        lock.wait(f"Waiting for another process to install {name} ...")
        if not complete.exists():
            # Packages have their prefix written into them, so they cannot be staged elsewhere.
            shutil.rmtree(prefix, ignore_errors=True)
            fill(prefix, lock)
            complete.touch()
    return prefix
