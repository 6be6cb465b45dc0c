from typing import Any

from django.conf import settings
from drf_spectacular.generators import SchemaGenerator

from core import schema as inputs
from core.watchdog import STUCK_SECONDS
from fleetlore_common import sources
from fleetlore_common.skills import files as skill_files
from fleetlore_common.skills import markdown as skill_markdown
from governance.keystones import MOST_RULES
from knowledge.causes.turns import MAX_TURN_BYTES
from knowledge.sources import commits, proposals
from knowledge.sources import limits as files
from lifecycle.erasure.selection import MOST_MEMORIES
from lifecycle.porting.format import MOST_ROWS
from memory import json_filters
from memory.api import collection, writes
from memory.writing.idempotency import MAX_KEY_LENGTH
from memory.writing.schemas import MAX_CONTENT_LENGTH
from skills.api.presence import MAX_SKILLS
from tools.reference.markdown import blocks, table
from webhooks.services import MOST_WEBHOOKS

_INTRO = """
# Limits

These hold for REST and MCP alike. Past one, the request is refused with a message that names the
limit. `/api/v1/docs` has the bound of every field. Rates and quotas come with a
[plan](../tenants.md#plans).
"""
_UNBOUNDED = """
Only the request's size bounds an uploaded `file` before it is read, and one imported record.
"""
_TIME = f"""
## Time

Every request and job has a time budget, so that nothing holds a thread or a lock for good. [Server
settings](settings.md#capacity) change them.

| Work | Budget | Past it |
|---|---|---|
| A request, from when it gets a thread | {settings.REQUEST_SECONDS:g} s | 503 `OUT_OF_TIME` |
| One attempt at a job | {settings.JOB_SECONDS:g} s | It fails, and is tried again. |
| A process that shows no sign of life | {STUCK_SECONDS} s | It is killed and replaced. |

Work is stopped where it waits for the database, a model or another server, and its transaction is
rolled back. The time may also run out just after the commit, so repeat a write under its
`Idempotency-Key`.

A thread that still runs at twice its budget is stuck. Its process logs where and exits with 70, and
its other requests get no reply. Downloads have no budget once they stream, nor have the operator's
commands. Raise the budget before a rollback or an erasure that needs more.
"""


def _size(count: int) -> str:
    return f"{count >> 20} MiB" if count % 2**20 == 0 else f"{count >> 10} KiB"


def page() -> str:
    api = SchemaGenerator().get_schema(public=True)

    def bound(field: Any) -> str:
        options = [field, *field.get("anyOf", ())]
        most = next(v for each in options for key, v in each.items() if key.startswith("max"))
        return f"{most:,.0f}"

    def most(shape: str, field: str) -> str:
        return bound(api["components"]["schemas"][shape]["properties"][field])

    listing = {p["name"]: p for p in api["paths"]["/api/v1/memories"]["get"]["parameters"]}
    rows = {
        "Request body": _size(settings.MAX_BODY_BYTES),
        "Content": f"{most('NewMemory', 'content')} characters",
        "Other strings": f"{most('NewMemory', 'title')} characters in a `title`, "
        f"{most('NewMemory', 'source_uri')} in a URL or an `object_value`, "
        f"{most('NewMemory', 'user_id')} in a `user_id`, "
        f"{most('NewMemory', 'agent_id')} in a name or a label",
        "Metadata": f"{inputs.MAX_JSON_BYTES:,} bytes of JSON. So too `attributes`, `where` and "
        f"`metadata_filter`, which has up to {most('SearchBody', 'metadata_filter')} keys",
        "Filter": f"{json_filters.MAX_CONDITIONS} conditions, {json_filters.MAX_LISTED:,} values "
        f"in an `in` or `nin`, {json_filters.MAX_PART_LENGTH} characters in a `contains`",
        "Nesting": f"{inputs.MAX_JSON_DEPTH} levels, in any JSON of your own",
        "Query": f"{most('SearchBody', 'query')} characters",
        "Hits": most("SearchBody", "top_k"),
        "Page": f"{bound(listing['limit']['schema'])} memories",
        "Bulk write": f"{writes.MAX_ITEMS} items, with {writes.MAX_BULK_CONTENT:,} characters",
        "Bulk delete": f"{collection.MAX_IDS:,} `ids`",
        "Idempotency": f"{MAX_KEY_LENGTH} characters in an `Idempotency-Key`",
        "Document data": f"{MAX_CONTENT_LENGTH:,} bytes of JSON in `data`",
        "Turn": f"{_size(MAX_TURN_BYTES)} of JSON: its messages' `content`, `traces` and metadata",
        "Ingested file": f"{_size(sources.MAX_BYTES)}, {files.MAX_CHARACTERS:,} characters, "
        f"{files.MAX_LINES:,} lines that are not blank, {proposals.MAX_FACTS:,} statements",
        "HTML": f"{files.MAX_HTML_TAGS:,} elements, also in what a Word or PowerPoint file becomes",
        "Word, Excel, PowerPoint": f"{_size(files.MAX_UNPACKED_BYTES)} unpacked, "
        f"{files.MAX_XML_MARKS:,} tags and attributes",
        "Excel": f"{files.MAX_CELLS:,} cells, with the empty ones above and to the left of a value",
        "PowerPoint": f"{files.MAX_PAGES} slides",
        "PDF": f"{files.MAX_PAGES} pages, {_size(files.MAX_UNPACKED_BYTES)} unpacked, "
        f"{files.MAX_PDF_SECONDS} s to read; {_size(files.MAX_PDF_STREAM_BYTES)} and "
        f"{files.MAX_PDF_TOKENS:,} drawing steps in one page or font",
        "Ingest commit": f"{proposals.MAX_FACTS:,} facts, with {commits.MAX_CONTENT:,} characters",
        "Skill": f"{skill_files.MAX_FILES} files, {_size(skill_files.MAX_BYTES)} unpacked; "
        f"{_size(skill_markdown.MAX_BODY_BYTES)} in `SKILL.md`, "
        f"{skill_markdown.MAX_DESCRIPTION:,} characters of description",
        "Heartbeat": f"{MAX_SKILLS:,} `skills`",
        "Import": f"{MOST_ROWS} `records` or `notes` in a request",
        "Erasure": f"{MOST_MEMORIES:,} memories",
        "Keystones": f"{MOST_RULES} for an agent, of {most('NewKeystone', 'content')} characters",
        "Webhooks": f"{MOST_WEBHOOKS} for a tenant",
    }
    return blocks(_INTRO, table(["Limit", "At most"], rows.items()), _UNBOUNDED, _TIME)
