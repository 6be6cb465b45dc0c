"""The signs that a mem0 listing lacks some of its memories."""

from collections import Counter
from collections.abc import Iterator

from lifecycle.porting.files.listings import Page, id_of

# The library's default and its earlier one, the self-hosted server's most, and the manual's.
_LIMITS = {20, 100, 1_000, 10_000}


def signs_of_a_cut(pages: list[Page]) -> Iterator[str]:
    numbered = [page for page in pages if type(page.envelope.get("count")) is int]
    if lacking := _lacking(numbered):
        yield f"It is cut short: it lacks {lacking:,} of the items that its pages count."
    elif pages and not numbered and pages[-1].envelope.get("next"):
        yield "It is cut short: its last page says that more follow."

    unnumbered = (page for page in pages if "count" not in page.envelope)
    if reached := {size for page in unnumbered for size in _sizes(page)} & _LIMITS:
        yield (
            f"It may be cut short: a listing has exactly {min(reached):,} items, as if it had "
            "reached a limit. Give get_all a higher top_k, or save every page."
        )


def _lacking(pages: list[Page]) -> int:
    """A file may hold several listings, and their pages twice or in any order."""
    distinct = {(page.envelope["count"], *map(id_of, page.items)): page for page in pages}.values()
    firsts = (page for page in distinct if not page.envelope.get("previous"))
    total: int = sum(page.envelope["count"] for page in firsts)
    total = max([total, *(page.envelope["count"] for page in distinct)])
    return max(0, total - sum(len(page.items) for page in distinct))


def _sizes(page: Page) -> set[int]:
    """Its length, and its largest user's, since several users' listings may have been joined."""
    items = (item for item in page.items if isinstance(item, dict))
    users = Counter(str(id) for item in items if (id := item.get("user_id") or item.get("userId")))
    return {len(page.items), max(users.values(), default=0)}
