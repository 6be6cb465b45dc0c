"""All that a reader may see, as GraphML."""

import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

from django.db import transaction
from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from audit import services as audit
from core.actor import Actor
from core.api.streaming import download
from knowledge.causes.links import standing_links
from memory import usage
from memory.filters import MemoryFilter, matching_memories

_BATCH = 500
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NODE = {"label": "title", "content": "content", "type": "memory_type", "status": "status"}
_NODE |= {"agent_id": "agent_id", "fleet_id": "fleet_id", "session_id": "run_id"}
_EDGE = {name: name for name in ("relation", "origin", "confidence", "reason")}


def export_graph(*, actor: Actor) -> StreamingHttpResponse:
    lines = _lines(actor, matching_memories(actor, MemoryFilter()).filter(parent=None))
    with transaction.atomic():
        audit.record(actor, "export", "graph", None)
    return download(lines, filename="memory.graphml", content_type="application/graphml+xml")


def _lines(actor: Actor, memories: QuerySet[Any]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    keys = {"labels": "node"} | dict.fromkeys(_NODE, "node") | dict.fromkeys(_EDGE, "edge")
    for name, owner in (keys | {"label": "all"}).items():
        kind = "double" if name == "confidence" else "string"
        yield f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n'
    yield '<graph edgedefault="directed">\n'
    # Kept, so that a link which is made meanwhile cannot name a node that the file lacks.
    written = set()
    for batch in _batches(memories.only("parent", *_NODE.values())):
        usage.note_given(actor, "export", batch)
        written |= {memory.id for memory in batch}
        yield from map(_node, batch)
    for batch in _batches(standing_links(actor)):
        for link in (link for link in batch if {link.source_id, link.target_id} <= written):
            yield _edge(link)
    yield "</graph>\n</graphml>\n"


def _node(memory: Any) -> str:
    """Neo4j's importer makes a node's labels of `labels`."""
    labels = f'<data key="labels">:Memory:{escape(memory.memory_type.title())}</data>'
    return f'<node id="{memory.id}">{labels}{_data(memory, _NODE)}</node>\n'


def _edge(link: Any) -> str:
    """Neo4j's importer takes the first datum for the type, and drops it unless it is `label`."""
    ends = f'id="{link.id}" source="{link.source_id}" target="{link.target_id}"'
    label = f'<data key="label">{escape(link.relation.upper())}</data>'
    return f"<edge {ends}>{label}{_data(link, _EDGE)}</edge>\n"


def _batches(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    rest = rows = rows.order_by("id")
    while batch := list(rest[:_BATCH]):
        yield batch
        rest = rows.filter(id__gt=batch[-1].id)


def _data(row: Any, columns: dict[str, str]) -> str:
    values = {name: getattr(row, column) for name, column in columns.items()}
    return "".join(
        f'<data key="{name}">{escape(_NOT_IN_XML.sub("�", str(value)))}</data>'
        for name, value in values.items()
        if value is not None
    )
