"""Digests and notices by mail, as each member chooses. They give counts and links, and no text."""

from datetime import datetime, timedelta
from typing import Any, cast

from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django_tenants.utils import tenant_context

from briefings.digests import LENGTHS, Period, digest_of
from briefings.waiting import waiting_for
from core import jobs
from core.actor import Actor
from core.tenancy import current_tenant
from governance.agents import visible_agents
from tenants.people import addresses, outbox, roles
from tenants.people.models import Digests, Membership, Notices

_JOB = "mail_member"
_LOOK_EVERY = timedelta(minutes=15)
_GAPS = {Notices.HOUR: timedelta(minutes=45), Notices.DAY: timedelta(days=1)}
_MOST_AT_ONCE = 100
_MOST_FLEETS = 20


def schedule() -> None:
    """Leaves a job for each member whose turn it is."""
    if not outbox.is_on():
        return
    now = timezone.now()
    due = Membership.objects.filter(
        mail_due_at__lte=now,
        person__emailaddress__verified=True,
        tenant__suspended_at=None,
        tenant__delete_after=None,
    ).exclude(digests=Digests.NEVER, notices=Notices.NEVER)
    due = due.select_related("tenant").select_for_update(of=["self"], skip_locked=True)
    with transaction.atomic():
        for member in due[:_MOST_AT_ONCE]:
            Membership.objects.filter(id=member.id).update(mail_due_at=now + _LOOK_EVERY)
            with tenant_context(member.tenant):
                jobs.enqueue(_JOB, run_after=now, member_id=str(member.id))


@jobs.handler(_JOB)
def mail_member(*, actor: Actor, member_id: str) -> None:
    own = Membership.objects.filter(id=member_id, tenant=current_tenant())
    member = own.select_for_update(of=["self"]).select_related("person", "tenant").first()
    if member is None or not outbox.is_on() or not addresses.is_verified(member.person):
        return
    # With the member's own role, so that no count tells more than the console would.
    reader, now = roles.as_member(member), timezone.now()
    if _is_time_for_a_notice(member, now) and _send_notice(member, reader):
        own.update(notice_sent_at=now)
    if until := _end_of_digest(member, now):
        _send_digest(member, reader, until)
        own.update(digest_sent_at=until)


def _is_time_for_a_notice(member: Membership, now: datetime) -> bool:
    if member.notices == Notices.NEVER:
        return False
    last = member.notice_sent_at
    return last is None or now - last >= _GAPS[Notices(member.notices)]


def _send_notice(member: Membership, reader: Actor) -> bool:
    """Only if something has come since the last, so that what they leave lying does not nag."""
    waiting, last = waiting_for(reader), member.notice_sent_at
    if not any(last is None or each.newest_at > last for each in waiting):
        return False
    slug = member.tenant.slug
    lines = [(each, reverse(f"console:{each.page}", args=[slug]) + each.query) for each in waiting]
    outbox.post(member.person.email, "notice", tenant=member.tenant, lines=lines)
    return True


def _end_of_digest(member: Membership, now: datetime) -> datetime | None:
    """The midnight that ended the last whole day or week, unless that has been told."""
    if member.digests == Digests.NEVER:
        return None
    end = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if member.digests == Digests.WEEK:
        end -= timedelta(days=end.weekday())
    return end if end > (member.digest_sent_at or member.created_at) else None


def _send_digest(member: Membership, reader: Actor, until: datetime) -> None:
    period = cast(Period, member.digests)
    terms: dict[str, Any] = {"period": period, "until": until, "limit": 0}
    if (whole := digest_of(reader, **terms)).is_empty:
        return
    homes = visible_agents(reader).exclude(fleet_id=None).order_by("fleet_id")
    names = list(homes.values_list("fleet_id", flat=True).distinct()[: _MOST_FLEETS + 1])
    fleets = [digest_of(reader, fleet_id=name, **terms) for name in names[:_MOST_FLEETS]]
    span = {"period": period, "until": f"{until:%Y-%m-%dT%H:%M:%S}"}
    outbox.post(
        member.person.email,
        "digest",
        tenant=member.tenant,
        first_day=until - LENGTHS[period],
        page=reverse("console:digest", args=[member.tenant.slug], query=span),
        whole=whole,
        fleets=[each for each in fleets if not each.is_empty],
        has_more_fleets=len(names) > _MOST_FLEETS,
    )
