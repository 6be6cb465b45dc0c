"""Generates the manual's reference pages from the code. `./run docs` runs it."""
