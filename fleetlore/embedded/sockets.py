"""The private folder of Unix sockets, which is the services' only access control."""

import os
import socket
import stat
from contextlib import suppress
from pathlib import Path

from fleetlore.embedded.folder import DataFolder
from fleetlore.errors import StartError


def make_socket_folder(folder: DataFolder) -> None:
    with suppress(FileExistsError):
        folder.sockets.mkdir(mode=0o700)
    # The folder may be in /tmp, where anyone could have made it first.
    found = folder.sockets.lstat()
    trusted = {os.geteuid(), folder.subfolder("postgres").stat().st_uid}
    if not stat.S_ISDIR(found.st_mode) or found.st_uid not in trusted:
        raise StartError(f"{folder.sockets} must be a folder of your own. Remove it and try again.")
    folder.sockets.chmod(0o700)


def accepts_connections(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0
