import os
from pathlib import Path


def sync_folder(folder: Path) -> None:
    """A file's name, or its removal, is on disk only once its folder is."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
