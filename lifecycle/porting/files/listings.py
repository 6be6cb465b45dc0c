"""Reads the JSON pages that another product gives when it lists its memories."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from knowledge.sources.unreadable import Unreadable
from lifecycle.porting.files.rows import Listing, Row, read_text

Item = dict[str, Any]

_ITEMS = ("results", "items", "memories")
_SPACE = re.compile(r"[\s\ufeff]*")
_PRINTED = re.compile(r"[\[{][\[{\s]*('|\w+: )")


@dataclass
class Page:
    items: list[Any] = field(default_factory=list)
    envelope: dict[str, Any] = field(default_factory=dict)
    """What came with the items, such as a cursor. Items that were saved bare have none."""


def read_pages(path: Path, encoding: str | None, notices: list[str]) -> list[Page]:
    pages = _pages(_values(read_text(path, encoding, notices)))
    if not any(page.items for page in pages):
        notices.append("It lists no memories.")
    return pages


def add_rows(listing: Listing, pages: list[Page], *, text_in: str) -> Iterator[tuple[Row, Item]]:
    """Adds a row for each item, and gives those that are fit to read."""
    items = [item for page in pages for item in page.items]
    if items and not any(isinstance(item, dict) and text_in in item for item in items):
        raise Unreadable(f"None of its items has the field {text_in!r}. Is it another product's?")
    seen: dict[str, Item] = {}
    for number, item in enumerate(items, 1):
        # Listings overlap: a memory is in its user's and in its agent's.
        if id := id_of(item):
            if seen.get(id) == item:
                continue
            seen[id] = item
        listing.rows.append(row := Row(f"item {number}"))
        if not isinstance(item, dict) or text_in not in item:
            row.error = f"Expected an object with the field {text_in!r}."
        elif not isinstance(metadata := item.get("metadata") or {}, dict):
            row.error = "metadata: Expected a JSON object"
        else:
            yield row, item | {"metadata": dict(metadata)}


def id_of(item: Any) -> str | None:
    return str(item["id"]) if isinstance(item, dict) and item.get("id") else None


def time_of(item: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(item["created_at"])
    except (KeyError, TypeError, ValueError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def stated(fields: Item) -> Item:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def name_dropped(listing: Listing, names: Iterable[str]) -> None:
    if dropped := sorted(set(names)):
        listing.notices.append(f"Fields that are not kept: {', '.join(dropped)}.")


def name_rows(listing: Listing, what: str, rows: list[Row], advice: str = "") -> None:
    if rows:
        notice = f"{what}: {len(rows):,}, such as {rows[0].place}. {advice}"
        listing.notices.append(notice.rstrip())


def sort_oldest_first(listing: Listing) -> None:
    """Listings are newest first, and the turns of a run are numbered as they arrive."""
    listing.rows.sort(key=lambda row: time_of(row.note) or datetime.min.replace(tzinfo=UTC))


def _values(text: str) -> Iterator[Any]:
    """One after another, as pages that were saved into one file are. Each may have had a BOM."""
    decoder, position = json.JSONDecoder(), 0
    while (gap := _SPACE.match(text, position)) and (start := gap.end()) < len(text):
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise Unreadable(f"It is not JSON: {error}.{_cause(text, start, error)}") from None
        yield value


def _cause(text: str, start: int, error: Exception) -> str:
    if _PRINTED.match(text, start):
        return " It looks printed. Save it with json.dumps or JSON.stringify."
    if text[start] not in "[{":
        return " Remove the text around the JSON."
    if isinstance(error, json.JSONDecodeError) and not text.rstrip().endswith(("}", "]")):
        return " It seems to be cut short."
    return ""


def _pages(values: Iterable[Any]) -> list[Page]:
    pages, bare = [], Page()
    for value in values:
        if isinstance(value, list):
            pages += _pages(value)
        elif name := _list_in(value):
            pages.append(Page(value.pop(name), value))
        else:
            if not pages or pages[-1] is not bare:
                pages.append(bare := Page())
            bare.items.append(value)
    return pages


def _list_in(value: Any) -> str | None:
    names = _ITEMS if isinstance(value, dict) else ()
    return next((name for name in names if isinstance(value.get(name), list)), None)
