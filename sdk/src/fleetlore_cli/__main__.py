"""Where every `fleetlore` command starts. Only this package installs the script."""

import sys
import time


def main() -> None:
    began = time.monotonic()
    match sys.argv[1:]:
        case ["hook", name] if not name.startswith("-"):
            # An agent is waiting, so this path does without click.
            from fleetlore_cli.hooks.running import run

            run(name, began)

    from importlib.metadata import entry_points

    from fleetlore_cli.group import client

    # A server that is installed beside it has these commands and its own.
    server = next(iter(entry_points(group="fleetlore.cli")), None)
    (server.load() if server else client)(prog_name="fleetlore")


if __name__ == "__main__":
    main()
