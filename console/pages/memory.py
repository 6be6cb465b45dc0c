import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import Count, Max, QuerySet

from audit.models import Change, Effect
from audit.selectors import AuditFilter, audit_entries
from console.pages.causes import TURNS_ON_A_PAGE
from console.rights import Right
from console.views import Page
from core.actor import TENANT_AUTHOR, Actor
from core.errors import NotFound
from fleetlore_common.skills.files import File
from knowledge.causes import timelines
from knowledge.facts.claims.replies import describe_claims
from knowledge.reveals.services import may_reveal
from memory import usage
from memory.models import LINEAGE, Link, Memory, MemoryState, Relation
from memory.selectors import (
    earlier_versions,
    list_rulings,
    readable_memories,
    recall_log,
    visible_links,
    whole_ids,
)
from skills import selectors
from skills.difference import difference

_SHOWN = 20
_MOST_LINKS = 100
_COMPARED = (
    "title",
    "memory_type",
    "status",
    "visibility",
    "metadata",
    "weight",
    "pinned",
    "source_uri",
    "predicate",
    "object_value",
    "summary",
    "tags",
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


def history(actor: Actor, memory: Memory, most: int | None = _SHOWN) -> list[dict[str, Any]]:
    """Each change, newest first."""
    versions = earlier_versions(actor, memory)[:most]
    people = _people_of(actor, Change.objects.filter(id__in=[v.change_id for v in versions]))
    states: Sequence[Any] = [memory, *versions]
    return [
        {
            "number": new.version,
            "replaced": old,
            "by": people.get(old.change_id) or old.replaced_by,
            "diff": text_change(old, new),
            "fields": {
                _in_words(n): [getattr(old, n), getattr(new, n)]
                for n in _COMPARED
                if getattr(old, n) != getattr(new, n)
            },
        }
        for new, old in pairwise(states)
    ]


def _in_words(field: str) -> str:
    return re.sub("^(?:ts|memory|object)_|_uri$", "", field).replace("_", " ")


def _people_of(actor: Actor, changes: QuerySet[Change]) -> dict[UUID, str | None]:
    """Who is in the tenant is told only to those who may read its audit log."""
    named = changes.exclude(person=None).values_list("id", "person")
    return {id: person if actor.is_tenant_admin else "a person" for id, person in named}


def _teacher_of(actor: Actor, memory: Memory) -> str | None:
    """The person who wrote it in the tenant's name."""
    if memory.agent_id != TENANT_AUTHOR:
        return None
    made = Effect.objects.filter(thing="memory", thing_id=memory.id, action="create")
    people = _people_of(actor, Change.objects.filter(id__in=made.values("change")))
    return next(iter(people.values()), None)


class Tie(NamedTuple):
    relation: str
    other: Memory
    link: Link | None = None
    """If it can be retracted."""


def links(actor: Actor, memory: Memory) -> list[Tie]:
    found = visible_links(actor, [memory.id], Relation.values)
    found.sort(key=lambda link: (link.relation not in LINEAGE, -link.confidence))
    ends = {
        link: link.target_id if link.source_id == memory.id else link.source_id
        for link in found[:_MOST_LINKS]
    }
    others = readable_memories(actor).in_bulk(ends.values())
    return [
        Tie(_relation(link, memory), others[end], None if link.relation in LINEAGE else link)
        for link, end in ends.items()
        if end in others
    ]


def _relation(link: Link, memory: Memory) -> str:
    is_out = link.source_id == memory.id
    plain = link.get_relation_display().capitalize() + " this one" * (not is_out)
    return _RELATIONS.get((link.relation, is_out)) or f"{plain} ({link.get_origin_display()})"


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
        usage.note_given(actor, "get", [memory, *others, *(tie.other for tie in linked)])
        is_whole = "versions" in self.request.GET
        versions = history(actor, memory, None if is_whole else _SHOWN + 1)
        is_cut = not is_whole and len(versions) > _SHOWN
        context = {
            "rulings": list(zip(rulings, others, strict=True)),
            "evidence": [evidence for claim in claims for evidence in claim.evidence],
            "memory": memory,
            "may_reveal": not memory.deleted_at
            and any(may_reveal(actor, k) for k in memory.vaulted),
            "history": versions[:_SHOWN] if is_cut else versions,
            "has_earlier_versions": is_cut,
            "teacher": _teacher_of(actor, memory),
            "session_url": self._session_url(),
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

    def _session_url(self) -> str | None:
        if (found := timelines.turn_of(actor=self.actor, memory=self.memory)) is None:
            return None
        turn, earlier = found
        place = {"user": turn.user_key or "", "page": earlier // TURNS_ON_A_PAGE + 1}
        return f"{self.url('timeline', turn.agent_id, turn.run_id)}?{urlencode(place)}#{turn.id}"
