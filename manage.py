#!/usr/bin/env python3
"""Django's command-line utility, with the embedded services at hand."""

import sys

from fleetlore.embedded.management import manage
from fleetlore.errors import StartError


def main() -> None:
    try:
        manage(sys.argv)
    except (StartError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
