"""The `fleetlore` command, as far as it needs no server installed. None of it is public."""
