class StartError(Exception):
    """Something could not be started. The message tells the operator why."""
