"""Links a note to those that it relates to, and lets them learn tags from one another."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from core.actor import Actor
from core.sql import sql
from knowledge.facts import rulings
from knowledge.facts.comparison.templates import Bond
from knowledge.facts.eligibility import ASSERTED, NOTES, SOUND, is_as_wide, is_ingested
from knowledge.facts.masked_pairs import say_the_same
from knowledge.facts.neighbours import Neighbour
from memory.indexing.terms import query_terms
from memory.models import Link, Memory, MemoryType, Origin, Relation
from memory.policy import upkeep_settings
from memory.selectors import keep_from_erasure
from memory.writing.revising import revision

_RELATED = 0.5
_MOST_LINKS = 3
_MOST_HEARD = 8
_MOST_TAGS = 5
_WORD = re.compile(r"\b[^\W\d_][\w-]{2,38}\w\b")
_GUESSED = Q(
    relation__in=[Relation.ASSOCIATED_WITH, Relation.DUPLICATES],
    origin=Origin.HEURISTIC,
    retracted_at=None,
)
_RELATED_TO_EACH = """
    SELECT note, other FROM unnest({ids}::uuid[]) note, LATERAL (
        (SELECT target_id FROM memory_link
         WHERE source_id = note AND relation = 'associated_with' AND retracted_at IS NULL
         ORDER BY confidence DESC, id DESC LIMIT {most})
        UNION (SELECT source_id FROM memory_link
         WHERE target_id = note AND relation = 'associated_with' AND retracted_at IS NULL
         ORDER BY confidence DESC, id DESC LIMIT {most})
    ) related (other) ORDER BY other
"""


@transaction.atomic
def link_notes(neighbours: Mapping[Memory, Sequence[Neighbour]]) -> list[Link]:
    """Each to earlier ones, in place of the links that its former words had."""
    links = [link for note, near in neighbours.items() for link in _links_from(note, near)]
    present = keep_from_erasure({id for link in links for id in (link.source_id, link.target_id)})
    links = [link for link in links if {link.source_id, link.target_id} <= present]
    wanted = {(link.source_id, link.relation, link.target_id) for link in links}
    known = Link.objects.filter(_GUESSED, source__in=list(neighbours))
    rows = known.values_list("id", "source", "relation", "target")
    if stale := [id for id, *ends in rows if tuple(ends) not in wanted]:
        Link.objects.filter(id__in=stale).delete()
    # One that an agent has stated or retracted stays as it is.
    return Link.objects.bulk_create(links, ignore_conflicts=True)


def _links_from(note: Memory, neighbours: Sequence[Neighbour]) -> list[Link]:
    earlier = [n for n in neighbours if n.memory.id < note.id and n.memory.status in ASSERTED]
    close = [near for near in earlier if near.closeness >= _RELATED]
    own_words = [] if is_ingested(note) else [n for n in close if not is_ingested(n.memory)]
    copies = [near for near in own_words if say_the_same(near.memory, note)]
    related = [near for near in close if near not in copies and near.bond is not Bond.TEMPLATE]
    chosen = {
        Relation.DUPLICATES: copies,
        Relation.ASSOCIATED_WITH: related if upkeep_settings.current().evolve_notes else [],
    }
    return [
        Link(
            source=note,
            relation=relation,
            target=near.memory,
            origin=Origin.HEURISTIC,
            confidence=round(near.closeness, 3),
            agent_id=note.agent_id,
        )
        for relation, found in chosen.items()
        for near in (found if relation is Relation.DUPLICATES else found[:_MOST_LINKS])
    ]


def taught_by(ids: Collection[UUID]) -> set[UUID]:
    """The notes whose tags may have come from these."""
    links = Link.objects.filter(relation=Relation.ASSOCIATED_WITH)
    earlier = Q(id__in=links.filter(source__in=ids).values("target"))
    later = Q(id__in=links.filter(target__in=ids).values("source"))
    taught = Memory.objects.filter(context__isnull=False)
    return {
        id for side in (earlier, later) for id in taught.filter(side).values_list("id", flat=True)
    }


def evolve(actor: Actor, ids: Collection[UUID]) -> None:
    """Only `learned_tags` and `context` change. Nobody has said anything new: it is no version."""
    teachers = _teachers(ids) if ids else {}
    lessons = {note: lesson for note in teachers if (lesson := _lesson(note, teachers[note]))}
    if not lessons:
        return
    with revision(actor) as pending:
        involved = [memory.id for note in lessons for memory in [note, *teachers[note]]]
        # Only an erasure waits for this lock, and it then finds the tags that were learned.
        present = keep_from_erasure(involved)
        locked = rulings.lock([note.id for note in lessons])
        for note, lesson in lessons.items():
            is_current = note.id in locked and locked[note.id].version == note.version
            if is_current and all(teacher.id in present for teacher in teachers[note]):
                pending.amend(locked[note.id], "evolve", lesson)


def _lesson(note: Memory, teachers: Sequence[Memory]) -> dict[str, Any] | None:
    own_words, own_tags = set(_words(note)), set(_stated_tags(note))
    shared = Counter(word for other in teachers for word in _words(other) if word in own_words)
    stated = Counter(tag for other in teachers for tag in _stated_tags(other))
    supported = [tag for tag, _ in stated.most_common()]
    supported += [word for word, count in shared.most_common() if count > 1]
    supported = [tag for tag in supported if tag not in own_tags]
    # What it has learned stays while it is supported, or a busy topic would never settle.
    kept = [tag for tag in note.learned_tags if tag in supported]
    tags = list(dict.fromkeys(kept + supported))[:_MOST_TAGS]
    if tags == note.learned_tags:
        return None
    kinds = sorted({f"{MemoryType(other.memory_type).label.lower()}s" for other in teachers})
    context = f"Related to {_listed(kinds)} about {_listed(tags)}." if tags else None
    return {"learned_tags": tags, "context": context}


def _teachers(ids: Collection[UUID]) -> dict[Memory, list[Memory]]:
    """Each note's closest related ones, of those that are as trusted and as widely readable."""
    notes = Memory.objects.filter(NOTES, id__among=ids).defer("terms").in_bulk()
    related = sql(_RELATED_TO_EACH, ids=list(notes), most=_MOST_HEARD).rows()
    fit = Memory.objects.filter(SOUND, status__in=ASSERTED, id__among={id for _, id in related})
    others = fit.defer("terms").in_bulk()
    teachers: dict[Memory, list[Memory]] = {note: [] for note in notes.values()}
    for note, other in ((notes[own], others[id]) for own, id in related if id in others):
        if other.agent_trust >= note.agent_trust and is_as_wide(other, note):
            teachers[note].append(other)
    return teachers


def _words(note: Memory) -> list[str]:
    words = dict.fromkeys(_WORD.findall(note.content.lower()))
    masked = {kind.lower() for kind in note.system_metadata.get("redactions", ())}
    return [word for word in words if word not in masked and query_terms(word)]


def _stated_tags(note: Memory) -> list[str]:
    given = note.metadata.get("tags")
    tags = [*note.tags, *(given[:20] if isinstance(given, list) else [])]
    return [tag.lower() for tag in tags if isinstance(tag, str) and 0 < len(tag) <= 40]


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
