"""Finds text that is meant to steer the model that will later read it."""

from governance.scanning.threats import Threat, scan

__all__ = ["Threat", "scan"]
