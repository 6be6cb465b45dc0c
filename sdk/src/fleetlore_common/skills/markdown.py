"""SKILL.md: YAML front matter with a name and a description, then the instructions."""

import re
from typing import Any, NamedTuple

import yaml

MAX_DESCRIPTION = 1024
MAX_BODY_BYTES = 200 * 1024
MAX_FOLDER = 64

_MAX_KEY = 100
_FRONT_MATTER = re.compile(r"\ufeff?\s*+---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_VALUE = r":(.*(?:\n(?:\r?\n|#.*\n)*+(?:[ \t]|- ).*)*)"
_ENTRY = re.compile(rf"""^["']?(\w[\w. -]{{0,{_MAX_KEY}}}+)["']?{_VALUE}""", re.MULTILINE)
_NAMING = re.compile(rf"""^["']?(name|description)["']? *{_VALUE}""", re.MULTILINE)


class FrontMatter(NamedTuple):
    name: str
    description: str


def front_matter(content: str) -> FrontMatter | None:
    found = _FRONT_MATTER.match(content)
    named = _first_of_each(_NAMING, found[1]) if found else {}
    read = FrontMatter(*(_words(named[key]) if key in named else "" for key in FrontMatter._fields))
    return read if any(read) else None


def parted(content: str) -> tuple[str, str]:
    """Its front matter as written, and the rest."""
    found = _FRONT_MATTER.match(content)
    return (found[1], content[found.end() :]) if found and front_matter(content) else ("", content)


def entries(block: str) -> dict[str, Any]:
    """Each is read alone, since published skills often have one that is not YAML."""
    return {key: _value(entry) for key, entry in _first_of_each(_ENTRY, block).items()}


def _first_of_each(entry: re.Pattern[str], block: str) -> dict[str, re.Match[str]]:
    found: dict[str, re.Match[str]] = {}
    for each in entry.finditer(block):
        found.setdefault(each[1].strip(), each)
    return found


def _words(entry: re.Match[str]) -> str:
    value = _value(entry)
    return value.strip() if isinstance(value, str) else " ".join(entry[2].split())


def _value(entry: re.Match[str]) -> Any:
    """Text, or lists and mappings of it. No alias is followed: a few can stand for gigabytes."""
    try:
        node = yaml.compose(f"{entry[0]}\n", yaml.BaseLoader)
        if isinstance(node, yaml.MappingNode) and not any(
            isinstance(token, yaml.AliasToken) for token in yaml.scan(entry[0])
        ):
            (value,) = yaml.load(f"{entry[0]}\n", yaml.BaseLoader).values()
            # `description: [draft]` means those words.
            if isinstance(value, str) or entry[1] not in FrontMatter._fields:
                return value
    except (yaml.YAMLError, RecursionError, ValueError):
        pass
    # Harnesses take `description: Use when: ...` as plain words, though YAML does not.
    return " ".join(entry[2].split())


def line(key: str, value: str | bool) -> str:
    return f"{_scalar(key[:_MAX_KEY])}: {_scalar(value)}"


def _scalar(value: str | bool) -> str:
    is_odd = isinstance(value, str) and (not value.isprintable() or "---" in value)
    style = '"' if is_odd else None
    written = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=2**31)
    # Some parsers end the front matter at any three hyphens.
    return written.splitlines()[0].replace("---", r"\x2d\x2d\x2d")


def with_description(content: str, description: str) -> str:
    """The content, with this description in its front matter, if it has one."""
    block = _FRONT_MATTER.match(content)
    if not block or not front_matter(content):
        return content
    written = line("description", description)
    if not (entry := _first_of_each(_NAMING, block[1]).get("description")):
        return f"{content[: block.end(1)]}{written}\n{content[block.end(1) :]}"
    start = block.start(1) + entry.start()
    return content[:start] + written + content[start + len(entry[0].removesuffix("\r")) :]


def folder_name(words: str) -> str:
    """As the format wants a name: lower-case letters and digits, joined by single hyphens."""
    return "-".join(re.findall("[a-z0-9]+", words.lower()))[:MAX_FOLDER].rstrip("-")
