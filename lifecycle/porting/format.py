"""What both ends of a transfer agree on. The command line reads this, so it needs no Django."""

NAME = "fleetlore"
VERSION = 2
READ = (1, 2)
MEDIA_TYPE = "application/x-ndjson"

MOST_ROWS = 500
"""In one request."""
