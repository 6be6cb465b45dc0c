"""Unpacks Debian packages into a folder, with no root: `unpack_debs.py FOLDER PACKAGE...`.

Whatever they need and the system lacks comes with them. `./run` calls this before anything is
installed, so it uses only the standard library.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def unpack(folder: Path, packages: list[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="fleetlore-apt-") as scratch:
        apt = _private_apt(Path(scratch))
        _run(*apt, "update")
        _run(*apt, "install", "--download-only", "--reinstall", "--yes", *packages)
        folder.mkdir(parents=True, exist_ok=True)
        for archive in Path(scratch, "archives").glob("*.deb"):
            _run("dpkg-deb", "--extract", archive, folder)


def _private_apt(scratch: Path) -> list[str]:
    """It has the system's sources and checks their signatures, but writes only in `scratch`."""
    # Run by root, apt downloads as a user of its own.
    scratch.chmod(0o755)
    for name in ("lists", "archives"):
        (scratch / name / "partial").mkdir(parents=True)
    # Hooks look after the system's own cache. A file that is named with -c is read last.
    (scratch / "apt.conf").write_text(
        f"""
        #clear APT::Update::Pre-Invoke;
        #clear APT::Update::Post-Invoke;
        #clear APT::Update::Post-Invoke-Success;
        APT::Install-Recommends "false";
        Debug::NoLocking "true";
        Dir::Cache "{scratch}";
        Dir::Cache::Archives "{scratch}/archives";
        Dir::State::Lists "{scratch}/lists";
        Dir::State::Extended_States "{scratch}/extended_states";
        """
    )
    return ["apt-get", "-qq", "-c", str(scratch / "apt.conf")]


def _run(*command: str | Path) -> None:
    if not shutil.which(command[0]):
        sys.exit(f"This system has no {command[0]}, so it cannot fetch Debian's packages.")
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr) != 0:
        sys.exit(f"{command[0]} failed: see above.")


if __name__ == "__main__":
    unpack(Path(sys.argv[1]), sys.argv[2:])
