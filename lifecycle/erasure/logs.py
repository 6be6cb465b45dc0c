"""Copies that no foreign key leads to: logged queries, stored replies and job payloads."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from core.models import Job
from core.tenancy import current_tenant
from lifecycle.erasure.finder import Finder
from memory.erased.tombstones import Erased, about_the_erased
from memory.models import Recall, StoredReply

_AT_ONCE = 1000


def named_queries(finder: Finder) -> set[int]:
    return finder.rows(Recall.objects.exclude(query=None), {"agent_id": "agent_id"}, ["query"])


def logged_queries(named: Collection[int], memories: Collection[UUID]) -> QuerySet[Recall]:
    """A query that found a memory is taken to be about it. Who was given what stays."""
    about = Q(memory_ids__overlap=list(memories)) if memories else Q(pk=None)
    return Recall.objects.filter(about | Q(id__in=named), query__isnull=False)


def blank_queries_about_the_erased(recalls: QuerySet[Recall]) -> int:
    """By the tombstones, for when the selector is no longer known."""
    rows, after, blanked = recalls.exclude(query=None).order_by("id"), 0, 0
    while batch := list(rows.filter(id__gt=after)[:_AT_ONCE]):
        blanked += rows.filter(id__in=[r.id for r in about_the_erased(batch)]).update(query=None)
        after = batch[-1].id
    return blanked


def named_replies(finder: Finder) -> set[str]:
    if finder.phrase is None:
        return set()
    spared = StoredReply.objects.filter(body__id__in=list(map(str, finder.left_out)))
    named = finder.rows(StoredReply.objects.all(), {}, ["body"])
    return named - set(spared.values_list("pk", flat=True))


def stored_replies(named: Collection[str], memories: Collection[UUID]) -> QuerySet[StoredReply]:
    return StoredReply.objects.filter(Q(body__id__in=list(map(str, memories))) | Q(pk__in=named))


def refuse_replays(replies: QuerySet[StoredReply]) -> int:
    """They stay, so that a retry under the same key is told why, and stores nothing."""
    return replies.update(status=Erased.status, body=Erased().envelope())


def drop_jobs(memories: Collection[UUID]) -> int:
    """Those whose payload has a hash of the content. One that is running finds its memory gone."""
    about = Q(arguments__memory_id__in=list(map(str, memories)), arguments__has_key="content_hash")
    idle = Job.objects.filter(about, tenant=current_tenant()).select_for_update(skip_locked=True)
    return Job.objects.filter(pk__in=idle.values("pk")).delete()[0]
