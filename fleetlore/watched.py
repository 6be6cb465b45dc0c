"""`python -m fleetlore.watched MODULE ...` runs a module in a process that ends if it is stuck."""

import runpy
import sys

from core import watchdog


def run(command: list[str]) -> None:
    watchdog.start()
    sys.argv = command
    runpy.run_module(command[0], run_name="__main__")


if __name__ == "__main__":
    run(sys.argv[1:])
