"""SKILL.md: YAML front matter with a name and a description, then the instructions."""

import re
from typing import NamedTuple

import yaml

MAX_DESCRIPTION = 1024
MAX_BODY_BYTES = 200 * 1024
MAX_FOLDER = 64

_FRONT_MATTER = re.compile(r"\ufeff?\s*+---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_ENTRY = r"^{key}:(.*(?:\n(?:\r?\n)*+[ \t].*)*)"
_NAME, _DESCRIPTION = (re.compile(_ENTRY.format(key=key), re.M) for key in ("name", "description"))


class FrontMatter(NamedTuple):
    name: str
    description: str


def front_matter(content: str) -> FrontMatter | None:
    found = _FRONT_MATTER.match(content)
    read = found and FrontMatter(_value(_NAME, found[1]), _value(_DESCRIPTION, found[1]))
    return read if read and any(read) else None


def parted(content: str) -> tuple[str, str]:
    """Its front matter as written, and the rest."""
    found = _FRONT_MATTER.match(content)
    return (found[1], content[found.end() :]) if found and front_matter(content) else ("", content)


def _value(entry: re.Pattern[str], block: str) -> str:
    """Each entry is read alone, since published skills often have another that is not YAML."""
    if not (found := entry.search(block)):
        return ""
    try:
        (value,) = yaml.load(found[0], yaml.BaseLoader).values()
    except (yaml.YAMLError, RecursionError, ValueError, AttributeError):
        value = None
    # Harnesses take `description: Use when: ...` as plain words, though YAML does not.
    return value.strip() if isinstance(value, str) else " ".join(found[1].split())


def _line(key: str, value: str) -> str:
    style = '"' if not value.isprintable() else None
    scalar = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=2**31)
    return f"{key}: {scalar.splitlines()[0]}"


def skill_md(folder: str, description: str, content: str) -> str:
    if stated := front_matter(content):
        # A harness passes over a skill that has no description.
        return content if stated.description else with_description(content, description)
    return f"---\n{_line('name', folder)}\n{_line('description', description)}\n---\n\n{content}"


def with_description(content: str, description: str) -> str:
    """The content, with this description in its front matter, if it has one."""
    block = _FRONT_MATTER.match(content)
    if not block or not front_matter(content):
        return content
    if not (entry := _DESCRIPTION.search(content, *block.span(1))):
        end = block.end(1)
        return f"{content[:end]}{_line('description', description)}\n{content[end:]}"
    end = entry.start() + len(entry[0].removesuffix("\r"))
    return content[: entry.start()] + _line("description", description) + content[end:]


def folder_name(words: str) -> str:
    """As the format wants a name: lower-case letters and digits, joined by single hyphens."""
    return "-".join(re.findall("[a-z0-9]+", words.lower()))[:MAX_FOLDER].rstrip("-")
