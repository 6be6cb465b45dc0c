"""What the server and the `fleetlore` command must do alike. None of it is public."""
