class Unreadable(Exception):
    """A file, or one row of it, cannot be read. The message names the cause."""
