"""Reads what mem0's `get_all` returns: the library's or the platform's, in Python or TypeScript."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from lifecycle.porting.files import listings
from lifecycle.porting.files.addresses import Addresses
from lifecycle.porting.files.listings import Item, name_rows, stated
from lifecycle.porting.files.mem0_pages import signs_of_a_cut
from lifecycle.porting.files.rows import Listing, Row, key_of

# Metadata is part of what makes a row the same as one imported before. So `updated_at` and
# whatever else mem0 changes by itself stays out of it.
_AS_METADATA = ["app_id", "actor_id", "role", "attributed_to", "categories"]
_AS_METADATA += ["memory_type", "synthesized"]
_READ = {"id", "memory", "metadata", "user_id", "agent_id", "run_id", "created_at", *_AS_METADATA}
_READ |= {"expiration_date", "replaced_by"}
# A client leaves in `metadata` those of mem0's fields that it does not know, or spells otherwise.
_STRAYS = {"user_id", "actor_id", "attributed_to", "expiration_date", "text_lemmatized"}
_PEOPLE = ("user_id", "actor_id", "attributed_to")
_RETIRED = ("superseded", "merged")
_PAGING = {"count", "next", "previous"}
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


@dataclass
class Mem0Listing(Listing):
    replaced: dict[str, datetime | None] = field(default_factory=dict)
    """By the place of each outdated row, when its successor was written."""


def read_mem0(path: Path, *, encoding: str | None = None) -> Mem0Listing:
    listing = Mem0Listing()
    pages = listings.read_pages(path, encoding, listing.notices)
    dropped = {name for page in pages for name in stated(page.envelope)} - _PAGING
    rows = listings.add_rows(listing, pages, text_in="memory")
    items = [(row, _fields(item, dropped)) for row, item in rows]
    listing.notices += signs_of_a_cut(pages)

    _give_runs_to_their_users(items)
    _mask_addresses(listing, items)
    for row, item in items:
        row.note = _note(item, dropped)
    _link_successors(listing, items)

    shared = [row for row, item in items if "user_id" not in item and not row.error]
    name_rows(listing, "Items of no user", shared, "A request for any user can read them.")
    now = datetime.now(UTC).date()
    expired = [row for row, item in items if (_day(item.get("expiration_date")) or now) < now]
    name_rows(listing, "Items that have expired", expired, "They arrive as deleted.")
    listings.name_dropped(listing, dropped)
    listings.sort_oldest_first(listing)
    return listing


def _snake_case(name: str) -> str:
    return key_of(_HUMP.sub("_", name))


def _fields(given: Item, dropped: set[str]) -> Item:
    """The item as Python's library would give it. The names of what it loses go to `dropped`."""
    item: Item = {"memory": given["memory"], "metadata": given["metadata"]}

    def take(name: str, value: Any, source: str) -> None:
        if name not in _READ or item.setdefault(name, value) != value:
            dropped.add(source)

    for source, value in stated(given).items():
        name = _snake_case(source)
        if name == "lifecycle_state" and value in ("active", *_RETIRED):
            item["is_retired"] = value != "active"
        else:
            take("run_id" if name == "session_id" else name, value, source)
    metadata = item["metadata"]
    for source in [source for source in metadata if _snake_case(source) in _STRAYS]:
        name = _snake_case(source)
        # mem0 ignores a date that it cannot read.
        if name != "expiration_date" or _day(metadata[source]):
            for value in stated({name: metadata.pop(source)}).values():
                take(name, value, f"metadata.{source}")
    for name in item.keys() & {"user_id", "agent_id", "run_id"}:
        if type(item[name]) in (str, int):
            item[name] = str(item[name]).strip()
    return item


def _give_runs_to_their_users(items: list[tuple[Row, Item]]) -> None:
    """The platform gives no user to what the assistant said in a user's conversation."""
    users = defaultdict(set)
    for _, item in items:
        if "run_id" in item and "user_id" in item:
            users[str(item["run_id"])].add(str(item["user_id"]))
    for row, item in items:
        if "user_id" not in item and "run_id" in item:
            match sorted(users[str(item["run_id"])])[:2]:
                case [user_id]:
                    item["user_id"] = user_id
                case [_, _]:
                    row.error = "It names no user, and its run has several. Give it a user_id."


def _mask_addresses(listing: Listing, items: list[tuple[Row, Item]]) -> None:
    """The server keeps an address out of `user_id`, but cannot know where else it was copied."""
    addresses = Addresses(str(item[name]) for _, item in items for name in _PEOPLE if name in item)
    changed = []
    for row, item in items:
        copies = {
            name: item[name] for name in ("agent_id", "run_id", *_AS_METADATA) if name in item
        }
        masked = {name: addresses.masked(value) for name, value in copies.items()}
        if masked != copies:
            changed.append(row)
        item.update(masked)
    name_rows(listing, "Items in whose other ids a person's address is masked", changed)


def _note(item: Item, dropped: set[str]) -> Item:
    # With `user_id` in it, a row is known again if a release without users imported or erased it.
    kept = {name: item[name] for name in ("user_id", *_AS_METADATA) if item.get(name)}
    dropped.update(name for name in kept if item["metadata"].get(name, kept[name]) != kept[name])
    return {
        "content": item["memory"],
        "metadata": kept | item["metadata"],
        "source_uri": f"mem0:{item['id']}" if "id" in item else None,
        "status": "outdated" if item.get("replaced_by") or item.get("is_retired") else None,
        "expires_at": _end_of(item.get("expiration_date")),
        **{name: item.get(name) for name in ("user_id", "agent_id", "run_id", "created_at")},
    }


def _day(value: Any) -> date | None:
    try:
        return date.fromisoformat(value)
    except (TypeError, ValueError):
        return None


def _end_of(expiration_date: Any) -> Any:
    """mem0 shows a memory until that day is over in UTC."""
    if (day := _day(expiration_date)) is None:
        return expiration_date
    return None if day == date.max else f"{day + timedelta(days=1)}T00:00:00Z"


def _link_successors(listing: Mem0Listing, items: list[tuple[Row, Item]]) -> None:
    rows = {id: row for row, item in items if (id := listings.id_of(item))}
    unlinked, across = [], []
    for row, item in items:
        if row.note["status"]:
            listing.replaced[row.place] = None
        if not item.get("replaced_by"):
            continue
        if (successor := rows.get(str(item["replaced_by"]))) is None:
            unlinked.append(row)
        elif successor.note["user_id"] != row.note["user_id"]:
            across.append(row)
        else:
            successor.links.append(("supersedes", row))
            listing.replaced[row.place] = listings.time_of(successor.note)
    advice = "They are outdated. To link them, import a file that has both."
    name_rows(listing, "Items replaced by one that is not in the file", unlinked, advice)
    advice = "They are outdated, but not linked."
    name_rows(listing, "Items replaced by one that is not the same user's", across, advice)
