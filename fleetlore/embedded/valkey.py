"""The embedded Valkey. It only wakes workers, so it keeps nothing on disk."""

from fleetlore.embedded.child import Child
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.locks import Lock
from fleetlore.embedded.programs import installed
from fleetlore.embedded.sockets import accepts_connections


class Valkey:
    name = "valkey"

    def __init__(self, folder: DataFolder) -> None:
        self.folder = folder
        self.programs = installed("valkey", ["valkey-server"])

    def prepare(self, lock: Lock) -> Child:
        return Child(
            self.name,
            [
                self.programs / "valkey-server",
                *("--port", "0"),
                *("--unixsocket", self.folder.broker_socket),
                *("--save", ""),
                *("--loglevel", "warning"),
            ],
            # Valkey loads any dump.rdb that it finds in its working directory.
            popen_options={"cwd": self.folder.sockets},
            log=self.folder.subfolder("logs") / "valkey.log",
            lock=lock,
        )

    def is_ready(self) -> bool:
        return accepts_connections(self.folder.broker_socket)
