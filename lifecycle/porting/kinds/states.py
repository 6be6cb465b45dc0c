"""What a memory and its earlier versions have in common."""

from uuid import UUID

from core.actor import TENANT_AUTHOR
from governance.screening import Screen, threats_in
from lifecycle.porting import records
from lifecycle.porting.entity_names import Namer, id_here
from lifecycle.porting.kinds.base import Row, as_json
from memory.masked.gathering import gather
from memory.masked.values import Holder, holder_of, stored_values
from memory.models import TEXT_FIELDS, MemoryState
from memory.writing import duplicates, labelling
from memory.writing.duplicates import content_digest
from memory.writing.judging import with_findings
from memory.writing.structured import screened


def describe_state(row: MemoryState, named: Namer) -> Row:
    notes = row.system_metadata
    return {
        "subject_entity": row.subject_entity_id and named(row.subject_entity_id),
        "entity_links": [
            {"entity": named(UUID(link["entity_id"])), "role": link["role"]}
            for link in row.entity_links
        ],
        "origin": notes.get("origin"),
        "redactions": notes.get("redactions", {}),
        "pii_types": notes.get("pii_types", []),
        "threats": notes.get("threats", []),
        "repeats": _repeats(row),
    }


def _repeats(row: MemoryState) -> str:
    """The digest itself would let a masked number be guessed, and is of no use with another key."""
    return "exact" if row.content_digest == content_digest(row.content) else "never"


def state_columns(record: records.State, memory_id: UUID, screen: Screen, **labels: object) -> Row:
    """Screened as a write is. The `labels` are a memory's, which no version has."""
    given = {name: getattr(record, name) for name in TEXT_FIELDS}
    fields = screened(screen, given | labels | {"origin": as_json(record.origin)})
    # A title drawn from the content may end in half of a value, which no pattern would know.
    if fields["content"] != record.content and not record.title_is_stated:
        fields["title"] = labelling.guess_title(fields["content"])
    notes = {
        "threats": sorted({*record.threats, *threats_in(fields)}),
        "origin": fields.pop("origin"),
        "redactions": record.redactions,
        "pii_types": record.pii_types,
    }
    compared = f"{memory_id} {record.content}" if record.repeats == "never" else record.content
    masked = duplicates.masked_among(given, fields)
    return fields | {
        "system_metadata": with_findings(notes, screen),
        "content_digest": content_digest(compared, masked),
        "subject_entity_id": record.subject_entity and id_here(record.subject_entity),
        "entity_links": [
            {"entity_id": str(id_here(link.entity)), "role": link.role}
            for link in record.entity_links
        ],
    }


def keep_masked_values(row: Holder, screen: Screen) -> None:
    """For a file whose text this tenant masks further. Nobody can say who typed a value in it."""
    row.masked_values = stored_values(gather(row, screen, TENANT_AUTHOR), holder_of(row))
