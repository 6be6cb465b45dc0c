#!/usr/bin/env python3
"""Django's command-line utility, with the embedded services at hand."""

import os
import sys

from django.core.management import execute_from_command_line

from fleetlore.embedded.errors import StartError
from fleetlore.embedded.management import services_for


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleetlore.settings")
    try:
        with services_for(sys.argv[1:]):
            execute_from_command_line(sys.argv)
    except StartError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
