"""The one way to take a page of rows, whichever parameters a route has for it."""

import base64
from datetime import datetime
from typing import Annotated, Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from pydantic import Field

from core.errors import BadRequest
from core.schema import Input

Row = TypeVar("Row", bound=Model)

Offset = Annotated[int, Field(ge=0, lt=2**31)]


class ByCursor(Input):
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    cursor: UUID | None = None
    """The `next_cursor` of the page before."""


class Page(NamedTuple, Generic[Row]):
    items: list[Row]
    has_more: bool
    order: tuple[Any, ...]

    @property
    def next_cursor(self) -> str | None:
        """It stays right while rows come and go. The rows' last order must be unique."""
        if not self.has_more:
            return None
        last = [getattr(self.items[-1], name.lstrip("-")) for name in self.order]
        position = " ".join(v.isoformat() if isinstance(v, datetime) else str(v) for v in last)
        return base64.urlsafe_b64encode(position.encode()).decode() if last[1:] else position


def page(rows: QuerySet[Row], limit: int, *, offset: int = 0, cursor: object = None) -> Page[Row]:
    """In the rows' own order. With one column to order by, a cursor is a value of that."""
    if cursor is not None:
        try:
            rows = rows.filter(_beyond(rows, str(cursor)))
        except (ValueError, ValidationError, OverflowError):
            raise BadRequest("cursor is not one that this server gave out.") from None
    found = list(rows[offset : offset + limit + 1])
    return Page(found[:limit], len(found) > limit, tuple(rows.query.order_by))


def newest(rows: QuerySet[Row], paging: ByCursor) -> tuple[list[Row], str | None]:
    """For rows whose keys rise with time: one page, and the cursor of the next."""
    found = page(rows.order_by("-pk"), paging.limit, cursor=paging.cursor)
    return found.items, found.next_cursor


def _beyond(rows: QuerySet[Any], cursor: str) -> Q:
    order = [str(name) for name in rows.query.order_by]
    values = base64.urlsafe_b64decode(cursor).decode().split() if order[1:] else [cursor]
    beyond = None
    for name, value in reversed(list(zip(order, values, strict=True))):
        column, way = name.lstrip("-"), "lt" if name.startswith("-") else "gt"
        past = Q(**{f"{column}__{way}": value})
        # The first bound alone lets an index find where to start.
        beyond = past if beyond is None else Q(**{f"{column}__{way}e": value}) & (past | beyond)
    return beyond or Q()
