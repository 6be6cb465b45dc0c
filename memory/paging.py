"""The orders in which memories are listed."""

from typing import Annotated, Literal

from django.db.models import F, QuerySet
from pydantic import Field

from core import paging
from core.errors import BadRequest
from core.schema import Input, Label
from memory.models import Memory


class Paging(Input):
    sort: Literal["created_at", "updated_at", "weight", "recall_count"] = "created_at"
    order: Literal["asc", "desc"] = "desc"
    limit: Annotated[int, Field(ge=1, le=500)] = 50
    offset: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    cursor: Label | None = None
    """The `next_cursor` of the page before. Only for the default sort and order."""


def sorted_page(memories: QuerySet[Memory], asked: Paging) -> tuple[list[Memory], str | None]:
    """One page and, if the newest come first, the cursor of the next."""
    newest_first = (asked.sort, asked.order) == ("created_at", "desc")
    if asked.cursor is not None and not newest_first:
        raise BadRequest("cursor works only with sort=created_at and order=desc; use offset.")
    sign, uses = "-" * (asked.order == "desc"), F("usage__recall_count")
    # Only use counts can be missing. Saying where nulls go would keep other sorts off their index.
    by_use = uses.desc(nulls_last=True) if sign else uses.asc(nulls_first=True)
    ordered = memories.order_by(
        by_use if asked.sort == "recall_count" else sign + asked.sort, f"{sign}id"
    )
    found = paging.page(ordered, asked.limit, offset=asked.offset, cursor=asked.cursor)
    return found.items, found.next_cursor if newest_first else None
