from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field, SkipValidation, ValidationError

from core.errors import BadRequest, Invalid
from core.ids import new_id
from core.schema import Fraction, Input, JsonObject, Label, Name, Output
from core.tool_arguments import as_meant
from core.tools import Call, tool
from governance.models import Visibility
from governance.tools import UserArguments
from memory.api import lineage, single, writes
from memory.api.collection import MAX_IDS
from memory.models import Status
from memory.replies import MemoryReply, describe
from memory.writing.creating import write_memory
from memory.writing.deleting import delete_by_ids, delete_memory
from memory.writing.duplicates import Duplicate
from memory.writing.schemas import Content, Draft, Edit, WritableType
from memory.writing.status_changes import set_status
from tenants.limits import Rate


class _Attributes(UserArguments):
    content: Content | None = None
    memory_type: WritableType | None = None
    weight: Fraction | None = None
    """Its importance, from 0 to 1."""
    source_uri: str | None = None
    metadata: JsonObject | None = None
    status: Status | None = None


class Writing(_Attributes):
    items: list[SkipValidation[dict[str, Any]]] | None = None
    """In place of `content`: up to 100 objects, each with `content` and what else differs for it.
    All go to one fleet."""
    fleet_id: Name | None = None
    """Your home fleet if left out."""
    visibility: Visibility | None = None
    """Who may read it: you alone, your fleet (the default), or every agent."""
    run_id: Label | None = None
    supersedes_id: UUID | None = None
    """A memory that this one replaces."""
    write_mode: Literal["fast", "strong", "auto"] = "fast"


class Repeated(Output):
    status: Literal["duplicate"] = "duplicate"
    existing_id: UUID
    agent_id: str | None


@tool("adds", lambda given: Rate.BULK if given.get("items") else Rate.WRITE)
def caura_write(call: Call, given: Writing) -> MemoryReply | writes.BulkReply | Repeated:
    """Save what you have learned, for yourself and your fleet: one fact, decision or lesson to a
    memory, in words that will make sense without this conversation."""
    if (given.content is None) == (given.items is None):
        raise Invalid.field(None, "Give either content or items")
    author = writes.author_of(given.actor(call), writes.Authored(fleet_id=given.fleet_id))
    if given.items is not None:
        return writes.write_batch(author, _drafts(given), {}, given.fleet_id, new_id().hex)
    draft = given.into(Draft, "fleet_id")
    try:
        memory = write_memory(actor=author, draft=draft, fleet_id=given.fleet_id)
    except Duplicate as repeat:
        return Repeated(existing_id=repeat.original.id, agent_id=author.agent_id)
    return describe(author, [memory])[0]


def _drafts(given: Writing) -> dict[int, Draft]:
    items, drafts = given.items or [], {}
    if not 1 <= len(items) <= writes.MAX_ITEMS:
        code = "BATCH_TOO_LARGE" if items else "INVALID_ARGUMENTS"
        raise BadRequest(f"items must hold 1 to {writes.MAX_ITEMS} memories.", code=code)
    shared = given.model_dump(
        exclude={"items", "agent_id", "fleet_id", "user_id"}, exclude_defaults=True
    )
    for index, item in enumerate(items):
        if isinstance(item, dict):
            item = shared | as_meant(item, Draft)
        try:
            drafts[index] = Draft.model_validate(item)
        except ValidationError as problems:
            error = Invalid.from_validation(problems, "body", "items", index)
            error.code = "INVALID_BATCH_ITEM"
            raise error from None
    writes.require_bearable(drafts)
    return drafts


class Managing(_Attributes):
    op: Literal["read", "update", "transition", "delete", "bulk_delete", "lineage"]
    memory_id: UUID | None = None
    memory_ids: Annotated[list[UUID], Field(min_length=1, max_length=MAX_IDS)] | None = None
    title: str | None = None


class _One(Input):
    memory_id: UUID


class _Move(_One):
    status: Status


class _Update(_One, Edit):
    pass


class _Many(Input):
    memory_ids: list[UUID]


class Deleted(Output):
    deleted: int
    requested: int


class Lineage(Output):
    this: lineage.Preview
    superseded_by: lineage.Preview | None
    """Despite its name: the older memory that this one replaced."""
    supersessors: list[lineage.Preview]


@tool("destroys", lambda given: Rate.READ if given.get("op") in ("read", "lineage") else Rate.WRITE)
def caura_manage(
    call: Call, given: Managing
) -> MemoryReply | single.StatusReply | Deleted | Lineage:
    """Work on a memory by its memory_id: `read`, `update` its fields, `transition` to a status,
    `delete`, or see its `lineage` of replacements. `bulk_delete` takes memory_ids."""
    actor = given.actor(call)
    match given.op:
        case "read":
            return single.read_memory(actor, given.into(_One).memory_id)[1]
        case "update":
            update = given.into(_Update)
            return single.edit(actor, update.memory_id, update)
        case "transition":
            move = given.into(_Move)
            memory, before = set_status(actor=actor, memory_id=move.memory_id, status=move.status)
            return single.StatusReply(
                memory_id=memory.id, old_status=before, new_status=memory.status
            )
        case "delete":
            delete_memory(actor=actor, memory_id=given.into(_One).memory_id)
            return Deleted(deleted=1, requested=1)
        case "bulk_delete":
            ids = given.into(_Many).memory_ids
            return Deleted(deleted=delete_by_ids(actor=actor, ids=ids), requested=len(ids))
        case "lineage":
            memory, _ = single.read_memory(actor, given.into(_One).memory_id)
            around = lineage.succession(actor, memory)
            return Lineage(
                this=lineage.preview(memory),
                superseded_by=around.superseded_by,
                supersessors=around.superseded_memories,
            )
