"""What the server keeps of the values that it masks: a digest of each, and some encrypted."""
