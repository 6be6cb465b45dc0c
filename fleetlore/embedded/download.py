"""Installs conda-forge packages: `python -m fleetlore.embedded.download PREFIX SPEC...`."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve
from rattler.exceptions import GatewayError, InstallerError, SolverError
from rattler.install import InstallerReporter


class ProgressLines(InstallerReporter):
    """Progress for a log file, where rattler's own bars are hidden."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0

    def on_link_complete(self, index: int) -> None:
        self.done += 1
        if self.done % 5 == 0 or self.done == self.total:
            report(f"  {self.done} of {self.total} packages")


def report(line: str) -> None:
    print(line, file=sys.stderr)


async def download(prefix: Path, specs: list[str]) -> None:
    report(f"Looking up {', '.join(specs)} on conda-forge (needed only once) ...")
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    megabytes = sum(record.size or 0 for record in records) / 1e6
    report(f"Downloading {len(records)} packages ({megabytes:.0f} MB) into {prefix} ...")
    if sys.stderr.isatty():
        await install(records, prefix)
        report("")  # rattler leaves the cursor at the end of its last bar.
    else:
        # mypy takes the reporter's empty default methods for abstract ones.
        lines = ProgressLines(len(records))  # type: ignore[abstract]
        await install(records, prefix, reporter=lines)


if __name__ == "__main__":
    try:
        asyncio.run(download(Path(sys.argv[1]), sys.argv[2:]))
    except (GatewayError, InstallerError, SolverError) as error:
        sys.exit(f"Could not install from conda-forge: {error}")
    # rattler's threads are still winding down, and can crash an interpreter that is finalising.
    os._exit(0)
