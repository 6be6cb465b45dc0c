"""Puts the model for names into a folder, and tells other processes how far that has come.

`start` runs this module as a process, so that a slow network keeps no worker from its other jobs
and the memory that converting takes is given back.
"""

import fcntl
import json
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from inference.errors import DownloadFailed, ModelUnavailable, NotSaved
from inference.hub import Progress
from inference.runtime import SAVED_WEIGHTS, Files

MODEL = "dslim/distilbert-NER@dfa2838a127384aabb82ed7719e16dab84c42a2a"
MEGABYTES = 261

_LOCK, _REPORT = ".download.lock", ".download.json"
# Tenants read these, so they name no path or proxy. The log has the whole error.
_UNREACHABLE = "The server could not download it from the Hugging Face hub."
UNWRITABLE = "The server could not save it. Its disk may be full, or the folder read-only."
_UNUSABLE = "Its files could not be used. The worker's log has the cause."
_INTERRUPTED = "The download was interrupted."


@dataclass(frozen=True)
class Download:
    received: int = 0
    size: int = 0
    """In bytes. It is 0 until the weights have begun to come."""
    failure: str | None = None


def fetch(folder: Path, progress: Progress | None = None) -> None:
    """In this process, after waiting for any other that is at it."""
    with _opened_lock(folder) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _save(folder, progress)


def start(folder: Path) -> None:
    """In a new process, unless one is at it already."""
    with _opened_lock(folder) as lock:
        if _took(lock, fcntl.LOCK_EX):
            _report(folder, Download())
            # It inherits the lock, which the kernel frees however it ends.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, folder],
                stdin=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
            )
            threading.Thread(target=process.wait, name="name model", daemon=True).start()


def latest(folder: Path) -> Download | None:
    """The one that is running, or else the last if it failed and has not been forgotten."""
    try:
        with (folder / _LOCK).open() as lock:
            is_running = not _took(lock, fcntl.LOCK_SH)
            report = Download(**json.loads((folder / _REPORT).read_bytes()))
    except (OSError, ValueError):
        return None
    return report if is_running or report.failure else Download(failure=_INTERRUPTED)


def forget_failure(folder: Path) -> None:
    with suppress(OSError), (folder / _LOCK).open() as lock:
        if _took(lock, fcntl.LOCK_SH):
            (folder / _REPORT).unlink()


def _save(folder: Path, progress: Progress | None = None) -> None:
    def report(received: int, size: int) -> None:
        _report(folder, Download(received, size))
        if progress:
            progress(received, size)

    try:
        if not (folder / SAVED_WEIGHTS).exists():
            _report(folder, Download())
            has_own = (folder / "model.safetensors").exists()
            Files(str(folder) if has_own else MODEL).save_in(folder, report)
    except Exception as error:
        causes = {DownloadFailed: _UNREACHABLE, NotSaved: UNWRITABLE, OSError: UNWRITABLE}
        failure = next((why for kind, why in causes.items() if isinstance(error, kind)), _UNUSABLE)
        with suppress(OSError):
            _report(folder, Download(failure=failure))
        raise
    (folder / _REPORT).unlink(missing_ok=True)


def _opened_lock(folder: Path) -> IO[str]:
    folder.mkdir(parents=True, exist_ok=True)
    return (folder / _LOCK).open("a")


def _took(lock: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _report(folder: Path, download: Download) -> None:
    unfinished = folder / f"{_REPORT}.new"
    unfinished.write_text(json.dumps(asdict(download)))
    unfinished.replace(folder / _REPORT)


if __name__ == "__main__":
    try:
        _save(Path(sys.argv[1]))
    except ModelUnavailable as error:
        sys.exit(f"{error} {error.fix}")
