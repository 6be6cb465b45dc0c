"""The log as a file, a piece at a time."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.db import transaction
from django.http import StreamingHttpResponse

from audit.models import Entry
from audit.selectors import AuditFilter, audit_entries, in_order
from audit.services import record
from core.actor import Actor
from core.api.streaming import download

_COLUMNS = [field.name for field in Entry._meta.fields]
_FORMULA_SIGNS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def _values(entry: Entry) -> dict[str, Any]:
    values = {column: getattr(entry, column) for column in _COLUMNS}
    return values | {"created_at": entry.created_at.isoformat(timespec="microseconds")}


def json_lines(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        yield json.dumps(_values(entry), default=str) + "\n"


def csv_lines(entries: Iterable[Entry]) -> Iterator[str]:
    # The byte order mark is what tells Excel that the file is UTF-8.
    yield "\ufeff" + _line(_COLUMNS)
    for entry in entries:
        values = _values(entry) | {"detail": json.dumps(entry.detail, ensure_ascii=False)}
        yield _line(["" if value is None else _inert(str(value)) for value in values.values()])


def _inert(cell: str) -> str:
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_SIGNS) else cell


def _line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()


FORMATS = {
    "jsonl": (json_lines, "application/x-ndjson"),
    "csv": (csv_lines, "text/csv; charset=utf-8"),
}


def export_log(*, actor: Actor, filters: AuditFilter, format: str) -> StreamingHttpResponse:
    entries = audit_entries(actor=actor, filters=filters)
    with transaction.atomic():
        record(actor, "export", "audit_log", None, format=format)
    lines, media = FORMATS[format]
    return download(lines(in_order(entries)), filename=f"audit-log.{format}", content_type=media)
