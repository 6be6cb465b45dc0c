"""From a draft to an unsaved memory: authorised, redacted, scanned, labelled and cut up."""

from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.utils import timezone

from core.actor import Actor
from core.errors import Invalid
from core.schema import user_id_in
from core.users import User
from governance import access
from governance.screening import Screen, threats_in
from governance.users import shown_id
from memory.indexing import dates
from memory.masked.gathering import gather, inherited, known_from
from memory.masked.values import Masked
from memory.mentions import stated_links
from memory.models import Memory, MemoryType
from memory.policy import enrichment_settings
from memory.selectors import readable_memories
from memory.writing import deriving, duplicates, labelling
from memory.writing.judging import reasons_to_hold, with_findings
from memory.writing.revising import Passages, check_times
from memory.writing.schemas import DocumentDraft, Draft, DrawnDraft
from memory.writing.structured import screened

_STORED_FIELDS = DocumentDraft.model_fields.keys() & {field.name for field in Memory._meta.fields}


@dataclass
class Write:
    actor: Actor
    """Held to the draft's own user, who may be another for each write of a batch."""
    draft: Draft
    memory: Memory
    sources: list[Memory]
    passages: Passages
    continues: Memory | None
    """The memory whose readers it has taken, as that was read."""
    masked: list[Masked]

    @property
    def text_digest(self) -> str:
        return duplicates.content_digest(self.draft.compared_text())

    @property
    def saying_key(self) -> str:
        return duplicates.saying_key(self.memory, self.text_digest)

    def keys_once_stored(self) -> set[str]:
        """In rows from 0.1.0, the content's digest leaves out the other fields that were masked."""
        older = copy(self.memory)
        older.content_digest = self.text_digest
        return {duplicates.duplicate_key(memory) for memory in (self.memory, older)}


def prepare(actor: Actor, draft: Draft, fleet_id: str | None) -> Write:
    actor = actor.serving(*draft.user_ids())
    author = access.require_author(actor, fleet_id)
    screen = Screen("write")
    given = draft.model_dump(include=_STORED_FIELDS | {"origin"}, exclude_none=True)
    given = with_shown_user(given, actor.user)
    fields = screened(screen, stated_links.checked(actor, given))
    masked = duplicates.masked_among(given, fields)
    threats = threats_in(fields)
    notes = with_findings({"origin": fields.pop("origin", None), "threats": threats}, screen)
    now = timezone.now()
    memory = Memory(
        **fields,
        title_is_stated=draft.title is not None,
        type_is_stated=draft.memory_type is not None,
        system_metadata=notes,
        content_digest=duplicates.content_digest(draft.compared_text(), masked),
        agent_id=author.agent_id,
        agent_trust=author.trust,
        fleet_id=fleet_id or author.fleet_id,
        user_key=actor.user_key,
        created_at=now,
        updated_at=now,
        said_at=draft.reference_datetime,
        utc_offset=dates.offset_of(draft.reference_datetime or draft.ts_valid_start or now),
    )
    _fill_in(memory)
    check_times(memory)
    old_id = draft.supersedes_id
    old = readable_memories(actor).filter(id=old_id).first() if old_id else None
    continues = _keep_readers(draft, old, memory, fleet_id)
    sources = deriving.access_sources(actor, draft.derived_from)
    deriving.bound_by(memory, sources)
    if memory.user_key is None and memory.metadata.get("user_id") is not None:
        raise Invalid.field("metadata", "Its user_id is masked. Give the user's own id")
    drawn = draft if isinstance(draft, DrawnDraft) else None
    known = known_from(filter(None, [old, *sources]), is_cut=drawn is not None)
    values = gather(memory, screen, author.agent_id, (drawn and drawn.known) or known)
    if drawn is None and (kept := inherited(values, screen)):
        masked["kept"] = kept
        memory.content_digest = duplicates.content_digest(draft.compared_text(), masked)
    memory.duplicate_key = duplicates.duplicate_key(memory)
    if reasons := reasons_to_hold(actor, memory.visibility, threats):
        memory.hold = {"reasons": reasons, "since_version": 1, "by": author.agent_id}
    return Write(actor, draft, memory, sources, Passages(memory.content), continues, values)


def with_shown_user(fields: dict[str, Any], user: User | None) -> dict[str, Any]:
    """An address in `metadata.user_id` is masked whatever the policy, and never refused."""
    metadata = fields.get("metadata") or {}
    if user is None or not (given := user_id_in(metadata)) or (shown := shown_id(user)) == given:
        return fields
    return fields | {"metadata": metadata | {"user_id": shown}}


def _keep_readers(
    draft: Draft, old: Memory | None, new: Memory, fleet_id: str | None
) -> Memory | None:
    """Superseding takes the right to edit the old memory, which covers writing to its fleet."""
    if old is None or draft.visibility not in (None, old.visibility):
        return None
    new.visibility, new.fleet_id = old.visibility, fleet_id or old.fleet_id
    return old


def _fill_in(memory: Memory) -> None:
    memory.title = memory.title or labelling.guess_title(memory.content)
    if not memory.memory_type:
        guess = enrichment_settings.current().enabled
        memory.memory_type = labelling.guess_type(memory.content) if guess else MemoryType.FACT
    if memory.said_at is not None and memory.ts_valid_start is None:
        memory.ts_valid_start = _event_time(memory.content, memory.said_at)
    memory.said_at = memory.said_at and memory.said_at.astimezone(UTC)
    memory.ts_valid_start = memory.ts_valid_start and memory.ts_valid_start.astimezone(UTC)


def _event_time(content: str, said_at: datetime) -> datetime:
    """What was done "yesterday" happened the day before that was said."""
    period = dates.named_period(content, said_at.date())
    if period is not None and period.relative and period.last < said_at.date():
        return datetime.combine(period.first, said_at.timetz())
    return said_at
