"""What every reader of a file makes of it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from knowledge.sources.decoding import decode
from knowledge.sources.unreadable import Unreadable
from lifecycle.porting.files.dates import as_iso

DATE_FIELDS = ["created_at", "ts_valid_start", "ts_valid_end", "expires_at"]
NOTE_FIELDS = ["title", "memory_type", "status", "visibility", "agent_id", "fleet_id", "run_id"]
NOTE_FIELDS += ["user_id", "workspace", *DATE_FIELDS]
NOTE_FIELDS += ["weight", "pinned", "source_uri", "predicate", "object_value"]

_SYNONYMS = {"type": "memory_type", "agent": "agent_id", "fleet": "fleet_id", "run": "run_id"}
_SYNONYMS |= {"created": "created_at", "url": "source_uri"}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NOT_TEXT = "It is not text. Save it as UTF-8, or name its encoding with --encoding."


@dataclass
class Row:
    place: str
    """Where a person finds it: a row's number, or a file's name."""
    note: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    links: list[tuple[str, "Row"]] = field(default_factory=list, repr=False)
    """Each reads as "this RELATION that"."""


@dataclass
class Listing:
    rows: list[Row] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_text(path: Path, encoding: str | None, notices: list[str]) -> str:
    """No byte is replaced or passed over, since the text that is imported would not be right."""
    data = path.read_bytes()
    text, stated, assumed = decode(data, encoding)
    if "\0" in text and not (stated and assumed):
        raise Unreadable(_NOT_TEXT)
    if assumed:
        _require_fit(data, stated or "windows-1252")
        notices.append(f"{path.name} is read as {assumed}. If that is wrong, give --encoding.")
    return text


def _require_fit(data: bytes, encoding: str) -> None:
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        advice = "Save it again as UTF-8, or name its encoding with --encoding"
        raise Unreadable(f"Line {line} is not {encoding}. {advice}.") from None


def key_of(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def note_of(content: str, cells: Mapping[str, Any]) -> dict[str, Any]:
    """From values that are all text, as a spreadsheet's are. Unknown ones become metadata."""
    given = {key_of(name): value for name, value in cells.items() if value not in ("", None)}
    for synonym, name in _SYNONYMS.items():
        if synonym in given and name not in given:
            given[name] = given.pop(synonym)
    # Obsidian lets a type or a status be a list, which is none that Fleetlore has.
    foreign = {name for name in ("memory_type", "status") if isinstance(given.get(name), list)}
    ours = [name for name in [*NOTE_FIELDS, "fleetlore_id"] if name not in foreign]
    note = {name: given.pop(name) for name in ours if name in given}
    if isinstance(pinned := note.get("pinned"), str):
        note["pinned"] = _TRUTH.get(pinned.lower(), pinned)
    if isinstance(weight := note.get("weight"), str) and re.fullmatch(
        r"(?i)\d*[.,]?\d+(e-\d+)?", weight
    ):
        note["weight"] = float(weight.replace(",", "."))
    for name in ("memory_type", "status", "visibility"):
        if isinstance(note.get(name), str):
            note[name] = note[name].lower()
    note |= {name: as_iso(note[name]) for name in DATE_FIELDS if isinstance(note.get(name), str)}
    if isinstance(tags := given.get("tags"), str):
        given["tags"] = [tag.strip() for tag in re.split("[,;]", tags) if tag.strip()]
    metadata = _object(given.pop("metadata", {}))
    return note | {"content": content, "metadata": given | metadata}


def _object(value: Any) -> dict[str, Any]:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"metadata: Not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise Unreadable("metadata: Expected a JSON object")
    return value
