"""Who PostgreSQL runs as, given that it refuses to run as root."""

import os
import pwd
import shutil
import stat
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleetlore.embedded.folder import DataFolder
from fleetlore.errors import StartError

# Inside this namespace root goes by another id and has no privileges, yet still owns its files.
USER_NAMESPACE = ("unshare", "--user", "--map-user=1000", "--map-group=1000")


@dataclass(frozen=True)
class Account:
    """Either this user, perhaps behind a `launcher`, or the uid and gid that root drops to."""

    launcher: Sequence[str] = ()
    other_user: tuple[int, int] | None = None

    @property
    def popen_options(self) -> dict[str, Any]:
        if not self.other_user:
            return {}
        uid, gid = self.other_user
        return {"user": uid, "group": gid, "extra_groups": []}

    def passes(self, test: str, path: Path) -> bool:
        """Ask test(1) about a path, as this account."""
        probe = [*self.launcher, "test", test, str(path)]
        return subprocess.run(probe, capture_output=True, **self.popen_options).returncode == 0

    def admit(self, folder: DataFolder, program: Path) -> None:
        """Hand PostgreSQL's own folders to this account, and check that it can reach them."""
        if self.other_user:
            if folder.postgres.stat().st_uid == 0:
                for path in [*folder.postgres.rglob("*"), folder.postgres]:
                    os.lchown(path, *self.other_user)
            os.lchown(folder.sockets, *self.other_user)
            if not self.passes("-x", folder.path):
                folder.path.chmod(folder.path.stat().st_mode | stat.S_IXOTH)

        for path, setting in [(folder.postgres, "--data-dir"), (program, "XDG_CACHE_HOME")]:
            if not self.passes("-x", path):
                raise StartError(
                    f"PostgreSQL runs without root's privileges, and so cannot reach {path}. "
                    f"Point {setting} at a place that every user may enter, such as under /var, "
                    "or start Fleetlore as a plain user."
                )


def account_for(folder: DataFolder) -> Account:
    if os.geteuid() != 0:
        return Account()
    owner = folder.postgres.stat()
    if owner.st_uid != 0:
        return Account(other_user=(owner.st_uid, owner.st_gid))
    disguised_root = Account(launcher=USER_NAMESPACE)
    if shutil.which("unshare") and disguised_root.passes("-w", folder.postgres):
        return disguised_root
    nobody = pwd.getpwnam("nobody")
    return Account(other_user=(nobody.pw_uid, nobody.pw_gid))
