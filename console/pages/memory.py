from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from django import forms
from django.db.models import Count, Max
from django.http import HttpResponse

from audit.selectors import AuditFilter, audit_entries
from console.forms import Amendment, Form, LongText
from console.rights import Right
from console.views import STALE_EDIT, FormPage, Page
from core.actor import Actor
from core.errors import NotFound
from core.schema import validated
from fleetlore_common.skills.files import File
from governance.models import Visibility
from knowledge.facts.claims.replies import describe_claims
from knowledge.reveals.services import may_reveal
from memory import usage
from memory.models import Memory, MemoryState, Relation
from memory.selectors import (
    access_memory,
    earlier_versions,
    list_rulings,
    readable_memories,
    recall_log,
    visible_links,
    whole_ids,
)
from memory.writing.editing import edit_memory
from memory.writing.schemas import Edit
from skills import selectors
from skills.difference import difference

_SHOWN = 20
_COMPARED = (
    "title",
    "memory_type",
    "status",
    "visibility",
    "metadata",
    "pinned",
    "context",
    "ts_valid_start",
    "ts_valid_end",
    "expires_at",
)
_RELATIONS = {
    (Relation.DERIVED_FROM.value, True): "Derived from",
    (Relation.DERIVED_FROM.value, False): "Source of",
    (Relation.SUPERSEDES.value, True): "Replaces",
    (Relation.SUPERSEDES.value, False): "Replaced by",
}


def text_change(old: MemoryState, new: MemoryState) -> str:
    before, after = ([File("content", state.content.encode())] for state in (old, new))
    return "".join(difference(before, after).splitlines(keepends=True)[2:])


def history(actor: Actor, memory: Memory) -> list[dict[str, Any]]:
    """Each change, newest first."""
    states: Sequence[Any] = [memory, *earlier_versions(actor, memory)[:_SHOWN]]
    return [
        {
            "number": new.version,
            "replaced": old,
            "diff": text_change(old, new),
            "fields": {
                n: [getattr(old, n), getattr(new, n)]
                for n in _COMPARED
                if getattr(old, n) != getattr(new, n)
            },
        }
        for new, old in pairwise(states)
    ]


def links(actor: Actor, memory: Memory) -> list[tuple[str, Memory]]:
    ends = [
        (_RELATIONS[link.relation, is_out], link.target_id if is_out else link.source_id)
        for link in visible_links(actor, [memory.id])[: 5 * _SHOWN]
        for is_out in [link.source_id == memory.id]
    ]
    others = readable_memories(actor).in_bulk([end for _, end in ends])
    return [(relation, others[end]) for relation, end in ends if end in others]


class MemoryPage(Page):
    section = "memories"
    template = "console/memories/memory.html"

    def load(self) -> None:
        wholes = whole_ids([self.kwargs["memory_id"]]).values()
        found = readable_memories(self.actor, include_deleted=True).filter(id__in=wholes).first()
        if found is None:
            raise NotFound("No such memory. It may be private, or withdrawn by a rollback.")
        self.memory, self.title = found, found.title

    def context(self) -> dict[str, Any]:
        actor, memory = self.actor, self.memory
        linked = links(actor, memory)
        rulings = (
            []
            if memory.deleted_at
            else list(list_rulings(actor=actor, memory_id=memory.id)[:_SHOWN])
        )
        others = [r.other if r.memory == memory else r.memory for r in rulings]
        claims = describe_claims(actor, [memory.claim]) if hasattr(memory, "claim") else []
        usage.note_given(actor, "get", [memory, *others, *(other for _, other in linked)])
        context = {
            "rulings": list(zip(rulings, others, strict=True)),
            "evidence": [evidence for claim in claims for evidence in claim.evidence],
            "memory": memory,
            "may_reveal": not memory.deleted_at
            and any(may_reveal(actor, k) for k in memory.vaulted),
            "history": history(actor, memory),
            "chunks": memory.chunks.order_by("id") if memory.child_count else [],
            "links": linked,
            "skills": selectors.served(actor).filter(sources=memory).only("name", "skill")[:_SHOWN],
        }
        if self.may(Right.OVERSEE):
            reads = recall_log(actor, memory_id=memory.id).values(
                "agent_id", "person", "credential"
            )
            readers = reads.annotate(times=Count("id"), last_at=Max("created_at"))
            entries = audit_entries(actor=actor, filters=AuditFilter(resource_id=str(memory.id)))
            context |= {
                "readers": readers.order_by("-last_at")[:50],
                "entries": entries.order_by("-seq")[:_SHOWN],
            }
        return context


class MemoryForm(Amendment):
    content = LongText(rows=10, strip=False)
    visibility = forms.ChoiceField(label="Shared with", choices=Visibility)
    weight = forms.FloatField(min_value=0, max_value=1, help_text="Its importance, from 0 to 1.")
    pinned = forms.BooleanField(
        required=False, help_text="It does not fade in rank, and no clean-up archives it."
    )
    expected_version = forms.IntegerField(widget=forms.HiddenInput)


class EditMemory(FormPage):
    title = "Edit a memory"
    section = "memories"
    form_class = MemoryForm
    if_stale = STALE_EDIT
    intro = "The earlier version is kept. Once you have rewritten it, its author no longer can."

    def load(self) -> None:
        self.memory = access_memory(self.actor, self.kwargs["memory_id"])
        usage.note_given(self.actor, "get", [self.memory])

    def back(self) -> str:
        return self.url("memory", self.memory.id)

    def initial(self) -> dict[str, Any]:
        fields = {name: getattr(self.memory, name) for name in ("visibility", "weight", "pinned")}
        content = self.memory.content.replace("\r\n", "\n")
        return fields | {"content": content, "expected_version": self.memory.version}

    def act(self, form: Form) -> HttpResponse:
        changes = {
            name: form.cleaned_data[name] for name in {*form.changed_data, "expected_version"}
        }
        if len(changes) == 1:
            return self.done("Nothing was changed.", self.back())
        edit_memory(actor=self.actor, memory_id=self.memory.id, edit=validated(Edit, changes))
        return self.done("Saved.", self.back())
