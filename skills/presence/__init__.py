"""Which agents are running, where, and with which skills."""
