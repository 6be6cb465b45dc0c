"""Gives rows from 0.1.0 to the end users that their metadata names, and parts what it had joined.

A migration calls this with the models of its own time, and an import with today's.
"""

from collections.abc import Iterable
from copy import copy
from typing import Any
from uuid import UUID

from django.apps.registry import Apps
from django.db.models import F, Q
from django.utils import timezone

from core.users import UNKNOWN, User, key_for_user
from governance.users import new_row, stated_in
from knowledge.facts.claims.statements import slot_of
from memory.in_service import LIVE
from memory.indexing.keywords import KeywordChanges
from memory.indexing.traits import INDEXED_FIELDS
from memory.models import LIVE_STATUSES, Origin, Outcome, Relation, Status
from memory.writing.duplicates import duplicate_key

_AT_ONCE = 500
# A writer who corrected a user's memory had no need to name the user again.
_INHERITS = Q(relation=Relation.DERIVED_FROM) | Q(
    relation=Relation.SUPERSEDES, origin=Origin.AGENT, source__user_key=None
)
_DISPUTES = {Relation.SUPERSEDES: Status.OUTDATED, Relation.CONTRADICTS: Status.CONFLICTED}


def _apart(one: str, other: str) -> Q:
    """`other` is an end user's, and `one` is not theirs."""
    differs = Q(**{f"{one}__user_key": None}) | ~Q(**{f"{one}__user_key": F(f"{other}__user_key")})
    return differs & Q(**{f"{other}__user_key__isnull": False})


class Owners:
    def __init__(self, apps: Apps) -> None:
        self._apps, self._enrolled = apps, set[UUID]()
        self._memories, self._links = self._rows("memory.Memory"), self._rows("memory.Link")

    def _rows(self, label: str) -> Any:
        return self._apps.get_model(label)._default_manager

    def adopt(self) -> None:
        turns = self._rows("memory.Source").filter(user_key=None, data__metadata__has_key="user_id")
        for id, key, metadata in turns.values_list("id", "key", "data__metadata").iterator():
            if user_key := self._enrol(stated_in(metadata)):
                turns.filter(id=id).update(user_key=user_key, key=key_for_user(key, user_key))
        beads = self._rows("memory.Bead").filter(source__user_key__isnull=False)
        owners: dict[UUID, UUID] = dict(beads.values_list("memory", "source__user_key"))
        named = self._memories.filter(parent=None, metadata__has_key="user_id")
        for id, metadata in named.values_list("id", "metadata").iterator():
            if user_key := self._enrol(stated_in(metadata)):
                owners[id] = user_key
        if owners:
            self._give(owners)
            self.follow_links(self._links.all())
            leaning = self._rows("memory.Mention").filter(_apart("memory", "alias_from"))
            leaning.update(entity_id=F("name_id"), alias_from=None)

    def _enrol(self, user: User | None) -> UUID | None:
        if user is not None and user.key not in self._enrolled and user.fingerprint:
            self._rows("governance.EndUser").get_or_create(id=user.key, defaults=new_row(user))
            self._enrolled.add(user.key)
        return user.key if user else None

    def follow_links(self, links: Any) -> None:
        """What rests on a user's memory is theirs. On two users', it leaves service."""
        reached = links
        while owners := self._heirs(reached):
            self._give(owners)
            reached = self._links.filter(target__in=owners)
        self._reinstate(links)
        self._unlearn(links)

    def _heirs(self, links: Any) -> dict[UUID, UUID]:
        owners: dict[UUID, UUID] = {}
        rows = links.filter(_INHERITS, _apart("source", "target"))
        for id, own, theirs in rows.values_list("source", "source__user_key", "target__user_key"):
            if own != UNKNOWN and owners.setdefault(id, own or theirs) != theirs:
                owners[id] = UNKNOWN
                live = self._whole([id]).filter(status__in=LIVE_STATUSES)
                live.update(status=Status.ARCHIVED)
        return owners

    def _whole(self, ids: Iterable[UUID]) -> Any:
        return self._memories.filter(Q(id__in=ids) | Q(parent__in=ids))

    def _give(self, owners: dict[UUID, UUID]) -> None:
        ids = sorted(owners)
        for batch in (ids[at : at + _AT_ONCE] for at in range(0, len(ids), _AT_ONCE)):
            keywords, rows = KeywordChanges(), list(self._whole(batch))
            for row in rows:
                keywords.remove(copy(row))
                row.user_key = owners[row.parent_id or row.id]
                row.duplicate_key = row.duplicate_key and duplicate_key(row)
                if row.terms is not None:
                    keywords.keep(row)
            self._memories.bulk_update(rows, ["user_key", "duplicate_key"])
            keywords.save()
            self._part_claims(batch)

    def _part_claims(self, ids: list[UUID]) -> None:
        for claim in self._rows("memory.Claim").filter(memory__in=ids).select_related("memory"):
            memory = claim.memory
            source = self._memories.filter(links_in__source=memory, cited__claim=claim).first()
            if source is None or "«" in f"{claim.subject}{memory.predicate}{claim.qualifiers}":
                claim.slot = key_for_user(claim.slot, memory.user_key)
            else:
                source.user_key = memory.user_key
                claim.slot = slot_of(claim.subject, memory.predicate, claim.qualifiers, source)
            claim.save(update_fields=["slot"])

    def _reinstate(self, links: Any) -> None:
        """What one user said is no reason to doubt or retire what is another's, or everyone's."""
        now, standing = timezone.now(), self._links.filter(retracted_at=None)
        across = _apart("target", "source") | _apart("source", "target")
        for link in list(links.filter(across, relation__in=_DISPUTES, retracted_at=None)):
            pair = [link.source_id, link.target_id]
            standing.filter(id=link.id).update(retracted_at=now)
            rulings = self._rows("memory.Ruling").filter(memory__in=pair, other__in=pair)
            disputes = rulings.filter(outcome__in=[Outcome.REPLACED, Outcome.CONFLICT])
            disputes.filter(ended_at=None).update(ended_at=now)
            retired = link.relation == Relation.SUPERSEDES
            hit = self._memories.filter(id__in=pair[retired:], status=_DISPUTES[link.relation])
            for memory in hit:
                ends = Q(target=memory) if retired else Q(target=memory) | Q(source=memory)
                twins = self._memories.filter(LIVE, duplicate_key=memory.duplicate_key)
                reasons = standing.filter(ends, relation=link.relation)
                if not reasons.exists() and not twins.exclude(id=memory.id).exists():
                    ended = {"ts_valid_end": None} if retired else {}
                    self._whole([memory.id]).update(status=Status.ACTIVE, **ended)

    def _unlearn(self, links: Any) -> None:
        """The tags that a note has taken from a user's memory."""
        related = links.filter(relation=Relation.ASSOCIATED_WITH)
        taught = Q(id__in=related.filter(_apart("source", "target")).values("source"))
        taught |= Q(id__in=related.filter(_apart("target", "source")).values("target"))
        keywords, notes = KeywordChanges(), self._memories.filter(taught, child_count=0)
        versions = self._rows("memory.Version").filter(memory__in=notes)
        versions.exclude(learned_tags=[]).update(learned_tags=[], context=None)
        for note in notes.exclude(learned_tags=[]):
            is_indexed = note.terms is not None
            keywords.remove(note)
            note.learned_tags, note.context = [], None
            if is_indexed:
                keywords.add(note, with_labels=True)
            note.save(update_fields=["learned_tags", "context", *INDEXED_FIELDS])
        keywords.save()
