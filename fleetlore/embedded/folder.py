"""Where things are in a data folder. The settings import this, so it needs only the stdlib."""

import hashlib
import os
import re
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

DEFAULT_PATH = "fleetlore-data"
DATABASE_USER = "fleetlore"
# The cluster serves nothing else, so the database that initdb makes will do.
DATABASE_NAME = "postgres"
# Only names the socket file. It is explicit so that a PGPORT in the environment changes nothing.
DATABASE_PORT = 5432

# A socket's whole path must fit in 103 bytes on macOS and 107 on Linux, and libpq and the URL
# parsers each give punctuation a meaning of their own.
FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./-]{1,80}")


@dataclass
class DataFolder:
    path: Path

    def __post_init__(self) -> None:
        self.path = self.path.resolve()

    @classmethod
    def from_environment(cls) -> Self:
        return cls(Path(os.environ.get("FLEETLORE_DATA_DIR") or DEFAULT_PATH))

    @property
    def postgres(self) -> Path:
        return self.path / "postgres"

    @property
    def cluster(self) -> Path:
        return self.postgres / "cluster"

    @property
    def sockets(self) -> Path:
        inside = self.path / "sockets"
        if FIT_FOR_SOCKETS.fullmatch(str(inside)):
            return inside
        # Not TMPDIR: every process must arrive at the same place, whatever its environment.
        return Path("/tmp") / f"fleetlore-{hashlib.sha256(bytes(self.path)).hexdigest()[:24]}"

    @property
    def database_socket(self) -> Path:
        return self.sockets / f".s.PGSQL.{DATABASE_PORT}"

    @property
    def broker_socket(self) -> Path:
        return self.sockets / "valkey.sock"

    @property
    def database_url(self) -> str:
        return f"postgres://{DATABASE_USER}@:{DATABASE_PORT}/{self.sockets}/{DATABASE_NAME}"

    @property
    def broker_url(self) -> str:
        return f"redis+socket://{self.broker_socket}"

    @property
    def preparing(self) -> Path:
        """Locked while migrations run and models are fetched."""
        return self.subfolder("locks") / "preparing"

    @property
    def address_file(self) -> Path:
        """Where `serve` last listened, for commands that print a link."""
        return self.path / "locks" / "address"

    @property
    def secret_key_file(self) -> Path:
        return self.path / "keys" / "secret_key"

    def subfolder(self, name: str) -> Path:
        """Return a folder in this one, creating both, for their owner alone, if need be."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        subfolder = self.path / name
        subfolder.mkdir(mode=0o700, exist_ok=True)
        return subfolder

    def secret_key(self) -> str:
        file = self.secret_key_file
        if not file.exists():
            with tempfile.NamedTemporaryFile("w", dir=self.subfolder("keys")) as draft:
                print(secrets.token_urlsafe(48), file=draft, flush=True)
                os.fsync(draft.fileno())
                # A link, unlike a rename, cannot replace the key of a process that came first.
                with suppress(FileExistsError):
                    os.link(draft.name, file)
        return file.read_text().strip()
