import json
from collections.abc import Container

from pydantic import BaseModel

from lifecycle.porting import format
from lifecycle.porting.kinds import kinds
from lifecycle.porting.records import State
from tools.reference.markdown import blocks, code, table

_EXAMPLE = [
    {
        "record": "header",
        "format": format.NAME,
        "version": format.VERSION,
        "tenant_id": "acme",
        "exported_at": "2026-03-10T09:30:00Z",
        "settings": {},
    },
    {
        "record": "memory",
        "id": "019cd715-7c40-7000-8000-000000000001",
        "content": "Backups run nightly.",
        "title": "Backups",
        "memory_type": "fact",
        "visibility": "scope_org",
        "agent_id": "alice",
        "created_at": "2026-03-01T08:00:00Z",
        "updated_at": "2026-03-01T08:00:00Z",
    },
    {"record": "end", "counts": {"memory": 1}},
]
_INTRO = """
# Export format

[An export](../export.md) is JSON Lines in UTF-8, where only `\\n` ends a line. Each line is an
object whose `record` names its kind, and it refers only to lines before it. Times are ISO 8601. A
change to a record or a field makes a new `version`, and a release imports every earlier one.
"""
_RECORDS = """
An export that the server gives up on ends with `{"record": "abort", "reason": ...}`, or with no
closing line. One end user's export has their id in the header, and ends with `query` records: the
`query`, `agent_id` and `created_at` of each search that was made for them.

## Records

An export writes every field. An import needs those in bold.
"""
_KINDS = {
    "agent": "An agent, with its home fleet",
    "change": "A [change](../changes.md)",
    "rollback": "A rollback of one agent, with its change's id",
    "effect": "What a change did to one field, oldest first. Its thing comes later.",
    "keystone": "One wording of a rule, oldest first",
    "upkeep_run": "A clean-up",
    "alias": "A name that means an entity",
    "source": "A turn, or a transcript's event",
    "memory": "A memory or a document",
    "version": "An earlier state of a memory",
    "link": "Source RELATION target",
    "namesake": "An alias within one memory",
    "entity": "An entity as someone stated it",
    "relation": "A stated relation of entities",
    "claim": "Makes a memory a claim",
    "evidence": "A quote for a claim",
    "ruling": "What became of a memory on account of another",
    "watermark": "How far a transcript was read",
    "skill_version": "One version of a skill",
    "use": "What went into an outcome",
    "edition": "A version of an [ingested file](../ingest.md)",
}
_FIELDS = {
    "An agent's name": "It ends in `/deleted` if that agent was deleted",
    "`user_id`": "The end user. A masked id is followed by `#` and a SHA-256, by which any tenant "
    "knows the same user.",
    "`title_is_stated`, `type_is_stated`": "Its author gave it",
    "`corrected`": "An administrator rewrote the text",
    "`repeats`": "Whether the same text again can be a repeat: `exact` or `never`. `loose` is read "
    "as `exact`.",
    "`settled`": "It has been compared with the others. If not, it is after the import.",
    "`utc_offset`": "Its writer's, in minutes",
    "`chunks`": "`id`, `content`, and a `quote` if an LLM wrote it. They are cut anew if they do "
    "not fit the content.",
    "`hold`, `lifted_holds`": "`reasons`, `since_version`, `by`, `supersedes_id`",
    "`usage`": "`recall_count`, `last_recalled_at`",
    "A memory's `outcome`": "`outcome_type`, `created_at`",
    "`bead`": "`promoted`, `compacted`, and a `source_id` or else a session's `window`",
    "`withdrawn_by`": "The change that took it back",
    "`rollback_id`, `lifted_holds`, `last_move`, `moved_from`, `moved_by`": "What version 1 kept "
    "in place of changes. An import makes changes of them.",
    "`before`, `after`": "The values or, for a memory's words, the numbers of its versions",
    "`cause`": "What an effect rests on, such as a ruling",
    "`follows`": "The effect ends when its cause is put right",
    "`lifts`": "The effects that it cancels",
    "`said`": "`turns`, `traces` and `metadata`, as they were captured",
    "An entity": "`id`, `name`, and `type` if two share the name. An import goes by the name if "
    "there is one. `entity_links` pairs each `entity` with a `role`.",
    "`named`, `source_named`, `target_named`": "The entity as it was stated, before any merge",
    "`same_slot_as`, `same_value_as`": "The first claim on the same question, and the first with "
    "the same answer",
    "`source_is_as_cited`, `both_are_as_judged`": "The text has not changed since",
    "`skill`": "`id`, `doc_id`, `weight`, `created_at`",
    "`tier`": "The trust that may replace a keystone; 4 is the tenant's key",
}


def _listed(record: type[BaseModel], but: Container[str] = ()) -> str:
    fields = (pair for pair in record.model_fields.items() if pair[0] not in but)
    return ", ".join(f"**{code(n)}**" if field.is_required() else code(n) for n, field in fields)


def _fields(record: type[BaseModel]) -> str:
    if issubclass(record, State):
        return f"A state, and {_listed(record, but=State.model_fields)}"
    return _listed(record)


def page() -> str:
    records = ([code(name), _KINDS[name], _fields(kind.record)] for name, kind in kinds().items())
    return blocks(
        _INTRO,
        "\n".join(["```json", *map(json.dumps, _EXAMPLE), "```"]),
        _RECORDS,
        table(["Record", "Is", "Fields"], records),
        f"A state is what each version of a memory keeps: {_listed(State)}.",
        "## Fields",
        table(["Field", "Means"], _FIELDS.items()),
    )
