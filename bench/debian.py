"""Programs that tests need and conda-forge lacks: the system's own, or else Debian's, unpacked."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from fleetlore.embedded.child import Child
from fleetlore.embedded.errors import StartError
from fleetlore.embedded.locks import Lock
from fleetlore.embedded.programs import cached

UNPACK = Path(__file__).parents[1] / "tools" / "unpack_debs.py"

_FONTS = "<fontconfig><dir>{0}/usr/share/fonts</dir><cachedir>{0}/fonts</cachedir></fontconfig>"


def pgbouncer(*, for_another_user: bool) -> str:
    return _on_the_path("pgbouncer") or _unpacked(
        "usr/sbin/pgbouncer", for_another_user=for_another_user
    )


def chromium() -> str:
    return _on_the_path("chromium", "google-chrome") or _unpacked(
        "usr/lib/chromium/chromium-headless-shell", "fonts-dejavu-core"
    )


def _on_the_path(*names: str) -> str | None:
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def _unpacked(program: str, *extras: str, for_another_user: bool = False) -> str:
    """A script that starts the program of the package of the same name."""
    name = Path(program).name

    def fill(root: Path, lock: Lock) -> None:
        print(f"Unpacking Debian's {name} into {root} (needed only once) ...", file=sys.stderr)
        try:
            Child(UNPACK.name, [sys.executable, "-I", UNPACK, root, name, *extras], lock=lock).run()
        except StartError:
            raise StartError(f"Could not fetch {name}. Install it, or put it on PATH.") from None
        _write_launcher(root, root / program)

    return str(cached(f"debian-{name}", fill, for_another_user=for_another_user) / "launch")


def _write_launcher(root: Path, program: Path) -> None:
    libraries = sorted({str(library.parent) for library in root.glob("**/lib*.so*")})
    (root / "fonts.conf").write_text(_FONTS.format(root))
    variables = [f"LD_LIBRARY_PATH={':'.join(libraries)}", f"FONTCONFIG_FILE={root}/fonts.conf"]
    (root / "launch").write_text(
        f'#!/bin/sh\nexec {shlex.join(["env", *variables, str(program)])} "$@"\n'
    )
    (root / "launch").chmod(0o755)
