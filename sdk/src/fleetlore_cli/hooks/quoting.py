"""Marks what a hook gives to an agent, so that it is never captured as something new."""

import re

_TAG = re.compile(r"<(?=/?\s*fleetlore-)", re.IGNORECASE)
_BLOCK = re.compile(r"<(fleetlore-(?:rules|memories))>.*?(?:</\1>|\Z)", re.DOTALL)
_SHORTEST_ECHO = 20


def block(name: str, text: str) -> str:
    """Other agents wrote the text, which must not be able to close its block."""
    return f"<fleetlore-{name}>\n{_TAG.sub('&lt;', text)}\n</fleetlore-{name}>" if text else ""


def quoted_lines(text: str) -> list[str]:
    lines = (line[2:].strip() for line in text.splitlines() if line.startswith("> "))
    return [line for line in lines if len(line) >= _SHORTEST_ECHO]


def without_blocks(text: str) -> str:
    return _BLOCK.sub("", text)


def without_echoes(reply: str, given: list[str]) -> str:
    for line in sorted(given, key=len, reverse=True):
        reply = reply.replace(line, "")
    return reply.strip() if re.search(r"\w", reply) else ""
