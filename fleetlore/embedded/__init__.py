"""Runs Fleetlore on one machine, with its own PostgreSQL and Valkey. Imports no Django."""
