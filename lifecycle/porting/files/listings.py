"""What mem0 and Caura give when they list their memories."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from lifecycle.porting.files.rows import NOTE_FIELDS, Listing, Row, Unusable, read_text

_ITEMS = ("results", "items", "memories")
_SPACE = re.compile(r"\s*")
_MEM0_KEPT = ("user_id", "app_id", "actor_id", "role", "attributed_to", "categories")
_CAURA_TYPES = dict.fromkeys(["semantic", "intention", "commitment", "cancellation"], "fact")


def read_mem0(path: Path, *, encoding: str | None = None) -> Listing:
    listing = Listing()
    for row, item in _items(path, encoding, listing, text_in="memory"):
        kept = {name: item[name] for name in _MEM0_KEPT if item.get(name)}
        row.note = {
            "content": item["memory"],
            "metadata": kept | item["metadata"],
            "source_uri": f"mem0:{item['id']}" if item.get("id") else None,
            "expires_at": item.get("expiration_date"),
            **{name: item.get(name) for name in ("agent_id", "run_id", "created_at")},
        }
    return _oldest_first(listing)


def read_caura(path: Path, *, encoding: str | None = None) -> Listing:
    listing = Listing()
    items = list(_items(path, encoding, listing, text_in="content"))
    rows = {str(item["id"]): row for row, item in items if item.get("id")}
    passed_over = set()
    for row, item in items:
        is_chunk = str(item["metadata"].get("parent_memory_id")) in rows
        if is_chunk or item.get("status") == "deleted" or item.get("deleted_at"):
            passed_over.add(row.place)
        row.note = {name: item.get(name) for name in [*NOTE_FIELDS, "content", "metadata"]}
        if alias := _CAURA_TYPES.get(str(item.get("memory_type"))):
            row.note["memory_type"] = alias
    for row, item in items:
        if older := rows.get(str(item.get("supersedes_id"))):
            # Caura points at the other side of a conflict in the same way.
            is_conflict = older.note["status"] == "conflicted"
            row.links.append(("contradicts" if is_conflict else "supersedes", older))
    if passed_over:
        listing.notices.append(f"Deleted memories and chunks passed over: {len(passed_over)}.")
    listing.rows = [row for row in listing.rows if row.place not in passed_over]
    return _oldest_first(listing)


def _items(
    path: Path, encoding: str | None, listing: Listing, *, text_in: str
) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Adds a row for each item, and gives those that are fit to read."""
    values = _values(read_text(path, encoding, listing.notices))
    parts = [part for value in values for part in (value if isinstance(value, list) else [value])]
    if (
        parts
        and isinstance(last := parts[-1], dict)
        and (last.get("next") or last.get("next_cursor"))
    ):
        listing.notices.append("Its last page says that more follow. Import those too.")
    items = [item for part in parts for item in _listed_in(part)]
    if items and not any(isinstance(item, dict) and text_in in item for item in items):
        raise Unusable(f"None of its items has the field {text_in!r}. Is it another product's?")
    for number, item in enumerate(items, 1):
        listing.rows.append(row := Row(f"item {number}"))
        if not isinstance(item, dict) or text_in not in item:
            row.error = f"Expected an object with the field {text_in!r}."
        elif not isinstance(metadata := item.get("metadata") or {}, dict):
            row.error = "metadata: Expected a JSON object"
        else:
            yield row, item | {"metadata": metadata}


def _values(text: str) -> Iterator[Any]:
    """One after another, as pages that were saved into one file are."""
    decoder, position = json.JSONDecoder(), len(text) - len(text.lstrip())
    while position < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise Unusable(f"It is not JSON: {error}") from None
        yield value
        if gap := _SPACE.match(text, position):
            position = gap.end()


def _listed_in(part: Any) -> list[Any]:
    pages = (part.get(name) for name in _ITEMS) if isinstance(part, dict) else ()
    return next((page for page in pages if isinstance(page, list)), [part])


def _oldest_first(listing: Listing) -> Listing:
    """Listings are newest first, and the turns of a run are numbered as they arrive."""

    def time_of(row: Row) -> float:
        try:
            return datetime.fromisoformat(row.note["created_at"]).timestamp()
        except (KeyError, TypeError, ValueError, OverflowError):
            return 0

    listing.rows.sort(key=time_of)
    return listing
