"""`fleetlore connect --install` and `--remove`. Files are edited as text, so all else stays."""
