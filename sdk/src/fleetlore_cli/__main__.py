"""Where every `fleetlore` command starts. Only this package installs the script."""


def main() -> None:
    from importlib.metadata import entry_points

    from fleetlore_cli.group import client

    # A server that is installed beside it has these commands and its own.
    server = next(iter(entry_points(group="fleetlore.cli")), None)
    (server.load() if server else client)(prog_name="fleetlore")


if __name__ == "__main__":
    main()
