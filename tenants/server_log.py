"""The log of what belongs to no one tenant: accounts, operators, plans and sign-up."""

from django.db.models import QuerySet

from core.actor import Actor, Credential
from tenants.models import Act, ServerEvent

HOST = "the host"


def record(act: Act, subject: str, *, by: Actor | str, detail: str = "", ip: str = "") -> None:
    if isinstance(by, Actor):
        by = by.person or ("the operator's key" if by.credential is Credential.OPERATOR else HOST)
    ServerEvent.objects.create(act=act, subject=subject, by=by, detail=detail, ip=ip)


def events(*, actor: Actor) -> QuerySet[ServerEvent]:
    actor.require_operator()
    return ServerEvent.objects.order_by("-at")
