"""A note's YAML front matter as people type it, for ingest and import alike."""

import re
from typing import Any

import yaml

from knowledge.sources.unreadable import Unreadable

_BLOCK = re.compile(r"\s*+---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"""^["']?(\w[^:"'\n]{0,100}+)["']?:(?!//)""", re.MULTILINE)
_USUAL_ENTRY = re.compile(r"""^\{?["']?[a-z][\w-]*+["']?[ \t]*:(?!//)""", re.MULTILINE)
_STRAY_LINE = re.compile(rf"^(?![\s#\]}}]|- |$|{_ENTRY.pattern}).", re.MULTILINE)


class _Loader(yaml.BaseLoader):
    """Every value is text, so that `title: no` stays a title."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            alias = self.peek_event().anchor
            if alias in self.anchors:
                raise Unreadable("Its front matter holds an alias, which could make it any size.")
        return super().compose_node(parent, index)


def parted(text: str) -> tuple[str, str]:
    """Its front matter, and the rest. Prose between two rules belongs to the rest."""
    if found := _BLOCK.match(text):
        block = found[1]
        is_only_entries = _ENTRY.match(block) and not _STRAY_LINE.search(block)
        first = next((line for line in block.split("\n") if line.strip()[:1] not in "#"), "")
        if is_only_entries or _USUAL_ENTRY.match(first) or not block.strip():
            return block, text[found.end() :]
    return "", text


def is_well_formed(block: str) -> bool:
    return not _STRAY_LINE.search(block)


def fields_of(block: str) -> dict[str, Any]:
    """Editors take `title: Plan: phase two` and `created: {{date}}` as words. YAML does not."""
    if (fields := _mapping(block)) is not None:
        return fields
    if stray := _STRAY_LINE.search(block):
        line = block.count("\n", 0, stray.start()) + 2
        raise Unreadable(f"Its front matter is not YAML: line {line} is not `name: value`.")
    fields = {}
    entries = list(_ENTRY.finditer(block))
    for entry, end in zip(entries, [*(e.start() for e in entries[1:]), len(block)], strict=False):
        words = {entry[1].strip(): " ".join(block[entry.end() : end].split())}
        fields |= _mapping(block[entry.start() : end].expandtabs(2)) or words
    return fields


def _mapping(block: str) -> dict[str, Any] | None:
    try:
        fields = yaml.load(block, _Loader) or {}
    except (yaml.YAMLError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None
