"""A new redaction policy for stored memories: in place, since a version would keep the text."""

from typing import Any

from core.actor import Actor
from governance import rescreening
from governance.rescreening import Store, masked_changes, plain_store
from governance.screening import Screen
from memory.models import TEXT_FIELDS, Memory, MemoryState, Recall, StoredReply, Version
from memory.writing import labelling
from memory.writing.judging import with_findings
from memory.writing.revising import Passages, revision
from memory.writing.structured import text_of

_LABELS = ["run_id", "workspace", "collection", "doc_id"]


def _changes(row: MemoryState, names: list[str]) -> dict[str, Any]:
    screen = Screen("read")
    changes = masked_changes(row, names, screen)
    if "data" in changes:
        changes["content"] = text_of(changes["data"])
    # A title drawn from the content may end in half of a value, which no pattern would know.
    if "content" in changes and not row.title_is_stated:
        changes["title"] = labelling.guess_title(changes["content"])
    notes = row.system_metadata | screen.fields({"origin": row.system_metadata.get("origin")})
    notes = with_findings(notes, screen)
    return changes | ({"system_metadata": notes} if notes != row.system_metadata else {})


def _rewrite_memories(actor: Actor, batch: list[Memory], dry_run: bool) -> int:
    facts = Memory.objects.filter(parent__in=batch, quote__isnull=False)
    # A fact may spell out what its source only hints at. Cutting the source anew drops it.
    recut = {f.parent_id for f in facts if masked_changes(f, ["content"], Screen("read"))}
    changed = []
    for memory in batch:
        changes = {"content": memory.content} if memory.id in recut else {}
        if changes := changes | _changes(memory, [*TEXT_FIELDS, *_LABELS]):
            changed.append((memory, changes))
    if not dry_run:
        with revision(actor) as pending:
            for memory, changes in changed:
                # With no vectors yet: the old ones go now, and a job makes the new.
                passages = Passages(changes["content"]) if "content" in changes else None
                pending.amend(memory, "redact", changes, passages)
    return len(changed)


def _rewrite_versions(actor: Actor, batch: list[Version], dry_run: bool) -> int:
    changed = [(version, c) for version in batch if (c := _changes(version, TEXT_FIELDS))]
    if not dry_run:
        for version, changes in changed:
            Version.objects.filter(pk=version.pk).update(**changes)
    return len(changed)


def _rewrite_replies(actor: Actor, batch: list[StoredReply], dry_run: bool) -> int:
    changed = []
    for reply in batch:
        if "content" in reply.body:
            masked = Screen("read").fields(reply.body)
            if masked != reply.body:
                reply.body = masked | {"title": labelling.guess_title(masked["content"])}
                changed.append(reply)
    if not dry_run:
        StoredReply.objects.bulk_update(changed, ["body"])
    return len(changed)


# Stores are visited by name, so versions come after the memories, whose edits may add to them.
rescreening.register(
    "memories", Store(lambda: Memory.objects.filter(parent=None), _rewrite_memories)
)
rescreening.register("queries", plain_store(Recall.objects.all, "query"))
rescreening.register("replies", Store(StoredReply.objects.all, _rewrite_replies))
rescreening.register("versions", Store(Version.objects.all, _rewrite_versions))
