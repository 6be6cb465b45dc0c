"""Who belongs to the current tenant, and who operates the server."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django_tenants.utils import tenant_context

from audit import services as audit
from core.actor import Actor
from core.errors import Conflict, NotFound
from core.tenancy import current_tenant
from tenants import server_log
from tenants.keys import end_key
from tenants.models import Act, ApiKey, Tenant
from tenants.people.models import Invitation, Membership, Person, Role
from tenants.people.roles import ISSUING_ROLES, require_owner


def members(*, actor: Actor) -> QuerySet[Membership]:
    actor.require_tenant_admin()
    own = Membership.objects.filter(tenant=current_tenant())
    return own.select_related("person").order_by("person__email")


def access_member(*, actor: Actor, member_id: UUID) -> Membership:
    if (member := members(actor=actor).filter(id=member_id).first()) is None:
        raise NotFound("No such member.")
    return member


def invitations_by(email: str, tenant: Tenant | None = None) -> QuerySet[Invitation]:
    """Those that go when their maker stops being this tenant's owner or, with none, an operator."""
    made = Invitation.objects.filter(invited_by=email, expires_at__gt=timezone.now())
    return (made.filter(tenant=tenant) if tenant else made).order_by("email")


@transaction.atomic
def set_role(*, actor: Actor, member_id: UUID, role: Role | None) -> None:
    """With None, the person leaves the tenant."""
    require_owner(actor)
    # All of them, so that two owners cannot remove each other at once.
    everyone = list(members(actor=actor).select_for_update(of=["self"]))
    member = access_member(actor=actor, member_id=member_id)
    before, email = member.role, member.person.email
    if before == Role.OWNER != role:
        if sum(each.role == Role.OWNER for each in everyone) == 1:
            raise Conflict("This is the last owner. Make someone else an owner first.")
        # Or they could walk back in by a link of their own.
        invitations_by(email, member.tenant).delete()
    if role is None:
        member.delete()
    else:
        Membership.objects.filter(id=member.id).update(role=role)
    _end_grants_beyond_role(actor, email)
    audit.record(actor, "update" if role else "delete", "member", email, role=[before, role])


@transaction.atomic
def set_reveals(*, actor: Actor, member_id: UUID, kinds: list[str]) -> None:
    require_owner(actor)
    member = access_member(actor=actor, member_id=member_id)
    if (kinds := sorted(set(kinds))) != member.reveals:
        Membership.objects.filter(id=member.id).update(reveals=kinds)
        audit.record(
            actor, "update", "member", member.person.email, reveals=[member.reveals, kinds]
        )


def accounts(*, actor: Actor) -> QuerySet[Person]:
    actor.require_operator()
    return Person.objects.order_by("email")


def operators(*, actor: Actor) -> QuerySet[Person]:
    return accounts(actor=actor).filter(is_operator=True)


@transaction.atomic
def remove_operator(*, actor: Actor, person_id: UUID) -> None:
    everyone = {person.id: person for person in operators(actor=actor).select_for_update()}
    if person_id not in everyone:
        raise NotFound("No such operator.")
    if len(everyone) == 1:
        raise Conflict("This is the last operator.")
    Person.objects.filter(id=person_id).update(is_operator=False)
    invitations_by(everyone[person_id].email).delete()
    server_log.record(Act.OPERATOR_REMOVED, everyone[person_id].email, by=actor)
    _end_grants_beyond_role(actor, everyone[person_id].email)


def may_issue_keys(email: str, tenant: Tenant | None) -> bool:
    """The answer holds until the transaction ends."""
    roles = Membership.objects.filter(tenant=tenant, role__in=ISSUING_ROLES, person__email=email)
    operator = Person.objects.filter(email=email, is_operator=True)
    return roles.select_for_update(of=["self"]).exists() or (
        operator.select_for_update(no_key=True).exists()
    )


def _end_grants_beyond_role(actor: Actor, email: str) -> None:
    """A key belongs to the tenant, but an OAuth grant serves the person's own assistant."""
    for key in [key for key in _grants_of(email) if not may_issue_keys(email, key.tenant)]:
        with tenant_context(key.tenant):
            end_key(actor, key, reason="role_lost")


def end_grants(actor: Actor, email: str) -> None:
    for key in list(_grants_of(email)):
        with tenant_context(key.tenant):
            end_key(actor, key, reason="password_reset")


def _grants_of(email: str) -> QuerySet[ApiKey]:
    granted = ApiKey.objects.filter(granted_by=email, revoked_at=None)
    return granted.order_by("id").select_for_update()


def choose_mail(own: Membership, **choices: str) -> None:
    """A person's own choice of `digests` and `notices`, which needs no right."""
    Membership.objects.filter(id=own.id).update(**choices, mail_due_at=timezone.now())
