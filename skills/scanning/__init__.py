"""Reads every file of a skill for what a reviewer must know. It changes nothing."""

from skills.scanning.report import scan_skill

__all__ = ["scan_skill"]
