"""Programs that tests need and conda-forge lacks: the system's own, or else Debian's, unpacked."""

import ctypes
import os
import shlex
import shutil
import sys
from pathlib import Path

from fleetlore.embedded.child import Child
from fleetlore.embedded.locks import Lock
from fleetlore.embedded.programs import cached
from fleetlore.errors import StartError

UNPACK = Path(__file__).parents[1] / "tools" / "unpack_debs.py"

_FONTS = "<fontconfig><dir>{0}/usr/share/fonts</dir><cachedir>{0}/fonts</cachedir></fontconfig>"


def pgbouncer(*, for_another_user: bool) -> str:
    return _on_the_path("pgbouncer") or _launcher(
        "usr/sbin/pgbouncer", for_another_user=for_another_user
    )


def chromium() -> str:
    return _on_the_path("chromium", "google-chrome") or _launcher(
        "usr/lib/chromium/chromium-headless-shell", "fonts-dejavu-core"
    )


def playwright_environment() -> dict[str, str]:
    """The Node.js in Playwright's wheel needs a library that a minimal system lacks."""
    try:
        ctypes.CDLL("libatomic.so.1")
    except OSError:
        root = cached("debian-libatomic1", lambda root, lock: _unpack(root, lock, "libatomic1"))
        return {"LD_LIBRARY_PATH": _library_path(root)}
    return {}


def _on_the_path(*names: str) -> str | None:
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def _launcher(program: str, *extras: str, for_another_user: bool = False) -> str:
    """A script that starts the program of the package of the same name."""
    name = Path(program).name

    def fill(root: Path, lock: Lock) -> None:
        _unpack(root, lock, name, *extras)
        (root / "fonts.conf").write_text(_FONTS.format(root))
        variables = [f"LD_LIBRARY_PATH={_library_path(root)}", f"FONTCONFIG_FILE={root}/fonts.conf"]
        command = shlex.join(["env", *variables, str(root / program)])
        (root / "launch").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (root / "launch").chmod(0o755)

    return str(cached(f"debian-{name}", fill, for_another_user=for_another_user) / "launch")


def _unpack(root: Path, lock: Lock, name: str, *extras: str) -> None:
    print(f"Unpacking Debian's {name} into {root} (needed only once) ...", file=sys.stderr)
    try:
        Child(UNPACK.name, [sys.executable, "-I", UNPACK, root, name, *extras], lock=lock).run()
    except StartError:
        raise StartError(f"Could not fetch Debian's {name}. Install it on this system.") from None


def _library_path(root: Path) -> str:
    return ":".join(sorted({str(library.parent) for library in root.glob("**/lib*.so*")}))
