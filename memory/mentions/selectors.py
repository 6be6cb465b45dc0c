"""Every read of entities starts here, from the evidence that the actor may see."""

from collections.abc import Collection, Iterable
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce, Now

from core.actor import Actor
from core.errors import NotFound
from governance import access
from memory.in_service import is_released
from memory.mentions.placements import current_id
from memory.models import LIVE_STATUSES, Description, EntityRelation, Memory, Mention
from memory.selectors import names_one_of, visible

FRESH = Q(content_digest=None) | Q(content_digest=F("memory__content_digest"))
"""A rewrite hides the old words' mentions at once. The job that replaces them comes later."""


def standing(path: str) -> Q:
    """The memory at `path` is neither held, withdrawn, deleted nor expired."""
    gone = {f"{path}__{name}__isnull": True for name in ("hold", "withdrawn_by", "deleted_at")}
    return Q(**gone) & (
        Q(**{f"{path}__expires_at": None}) | Q(**{f"{path}__expires_at__gt": Now()})
    )


def is_standing(memory: Memory) -> bool:
    return is_released(memory)


class Evidence:
    """What one reader may know of entities, in one fleet or in all that it reads."""

    def __init__(self, actor: Actor, fleet_id: str | None = None) -> None:
        within = Q()
        if fleet_id is not None:
            access.require_fleet_readable(actor, fleet_id)
            within = Q(fleet_id=fleet_id)
        said = Q(access.permitted(actor, access.Action.BROWSE), within, withdrawn_by=None)
        seen = Q(visible(actor, access.Action.BROWSE), hold__isnull=True)

        self.is_seen = Q(seen, within)
        self.memories = Memory.objects.filter(self.is_seen)
        self.mentions = Mention.objects.filter(FRESH, memory__in=self.memories)
        self.names = self.mentions.exclude(name=None)
        self.descriptions = Description.objects.filter(said)
        # An outdated memory still mentions its entities, but no longer says how they are related.
        live = Memory.objects.filter(seen, id=OuterRef("evidence"), status__in=LIVE_STATUSES)
        extracted = Q(Exists(live.filter(within, content_digest=OuterRef("content_digest"))))
        stated = Q(said, Q(evidence=None) | Exists(live), content_digest=None)
        self.relation_holds = (extracted | stated) & ~Q(source_id=F("target_id"))
        self.relations = EntityRelation.objects.filter(self.relation_holds)

    def known(self, ids: Iterable[UUID]) -> set[UUID]:
        """Those for which the reader has a name."""
        wanted = set(ids)
        described = self.descriptions.filter(entity_id__in=wanted).values_list(
            "entity_id", flat=True
        )
        # Writes ask this, so it stops at the first of what may be very many mentions.
        named = [self.names.filter(entity_id=id).values_list("entity_id")[:1] for id in wanted]
        return set(described.union(*named))

    def access(self, entity_id: UUID) -> UUID:
        """How an id becomes an entity. Hidden and missing are the same error."""
        if not self.known([current := current_id(entity_id)]):
            raise NotFound("No such entity.")
        return current

    def memories_of(self, entity_id: UUID, limit: int) -> QuerySet[Memory]:
        """Newest first."""
        words = Coalesce(OuterRef("content_digest"), "content_digest")
        fresh = names_one_of("memory", self.memories.filter(content_digest=words))
        ids = Mention.objects.filter(fresh, entity_id=entity_id).order_by("-memory_id")
        return Memory.objects.filter(id__in=ids.values("memory").distinct()[:limit]).order_by("-id")


def memories_mentioning(entity_ids: Collection[UUID]) -> QuerySet[Memory]:
    """For erasure: whole memories in any state, whoever may read them. It checks no right."""
    mentions = Mention.objects.filter(entity_id__in=[current_id(id) for id in entity_ids])
    return Memory.objects.filter(id__in=mentions.values("memory"))
