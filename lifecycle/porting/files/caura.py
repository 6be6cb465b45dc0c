"""Reads the pages of Caura's `GET /memories`."""

import itertools
from pathlib import Path

from lifecycle.porting.files import listings
from lifecycle.porting.files.listings import Page, name_rows, stated, time_of
from lifecycle.porting.files.rows import NOTE_FIELDS, Listing

_KEPT = [*NOTE_FIELDS, "content", "metadata"]
_TYPES = dict.fromkeys(["semantic", "intention", "commitment", "cancellation"], "fact")
# The default `limit`, and the largest.
_PAGE_SIZES = (50, 500)


def read_caura(path: Path, *, encoding: str | None = None) -> Listing:
    listing = Listing()
    pages = listings.read_pages(path, encoding, listing.notices)
    items = list(listings.add_rows(listing, pages, text_in="content"))
    rows = {id: row for row, item in items if (id := listings.id_of(item))}
    passed_over, unlinked = set(), []
    for row, item in items:
        is_chunk = str(item["metadata"].get("parent_memory_id")) in rows
        if is_chunk or item.get("status") == "deleted" or item.get("deleted_at"):
            passed_over.add(row.place)
        row.note = {name: item.get(name) for name in _KEPT}
        if alias := _TYPES.get(str(item.get("memory_type"))):
            row.note["memory_type"] = alias
    for row, item in items:
        if older := rows.get(str(item.get("supersedes_id"))):
            # Caura points at the other side of a conflict in the same way.
            is_conflict = older.note["status"] == "conflicted"
            row.links.append(("contradicts" if is_conflict else "supersedes", older))
        elif item.get("supersedes_id"):
            unlinked.append(row)

    if any(_is_cut(page, after) for page, after in itertools.zip_longest(pages, pages[1:])):
        listing.notices.append("It seems cut short. Follow each next_cursor until it is null.")
    if items and not any(item.get("visibility") == "scope_agent" for _, item in items):
        listing.notices.append(
            "It has no private memories. Caura lists an agent's only when given its agent_id."
        )
    name_rows(listing, "Items that supersede one that is not in the file", unlinked)
    if passed_over:
        listing.notices.append(f"Deleted memories and chunks passed over: {len(passed_over)}.")
    given = {name for _, item in items for name in stated(item)}
    listings.name_dropped(listing, given - {*_KEPT, "supersedes_id", "deleted_at"})
    listing.rows = [row for row in listing.rows if row.place not in passed_over]
    listings.sort_oldest_first(listing)
    return listing


def _is_cut(page: Page, after: Page | None) -> bool:
    if "next_cursor" not in page.envelope:
        return after is None and len(page.items) in _PAGE_SIZES
    if not (page.envelope["next_cursor"] and page.items):
        return False
    if after is None or not after.items:
        return True
    # A page that goes on from another holds older items. Newer ones begin another listing.
    end, start = time_of(page.items[-1]), time_of(after.items[0])
    return bool(end and start and start > end)
