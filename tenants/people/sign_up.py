"""While an operator keeps it open, a person with a verified address gets one tenant."""

from datetime import timedelta

from django.core import signing
from django.db import transaction
from django.utils import timezone
from django_tenants.utils import tenant_context

from audit import services as audit
from core.actor import Actor, Credential
from core.errors import Conflict, Forbidden, Invalid, NotFound, RateLimited
from tenants import plans, server_log
from tenants.models import Act, SignUpTerms, Tenant
from tenants.people import addresses, invitations, outbox, resets
from tenants.people.models import Membership, Person, Role
from tenants.services import add_tenant

LIFETIME = timedelta(days=1)
TENANTS_PER_DAY = 50
_SALT = "sign-up"


def terms() -> SignUpTerms | None:
    return SignUpTerms.objects.first()


def is_open() -> bool:
    return outbox.is_on() and SignUpTerms.objects.exists()


def require_open() -> None:
    if not is_open():
        raise Forbidden("Sign-up is closed. Ask an owner for an invitation.")


@transaction.atomic
def open_up(*, actor: Actor, plan: str | None, tenants_per_day: int) -> None:
    if (chosen := plans.all_plans(actor=actor).filter(name=plan).first()) is None:
        raise Invalid.field("plan", "Pick a plan, so that a stranger's tenant has limits.")
    if not outbox.is_on():
        raise Conflict("Sign-up verifies addresses by mail. Set FLEETLORE_SMTP_URL first.")
    wanted = {"plan": chosen, "tenants_per_day": tenants_per_day}
    if not SignUpTerms.objects.filter(**wanted).exists():
        saved, _ = SignUpTerms.objects.update_or_create(id=True, defaults=wanted)
        server_log.record(Act.SIGN_UP_OPENED, "sign-up", by=actor, detail=str(saved))


@transaction.atomic
def close(*, actor: Actor) -> None:
    actor.require_operator()
    if SignUpTerms.objects.all().delete()[0]:
        server_log.record(Act.SIGN_UP_CLOSED, "sign-up", by=actor)


def ask(email: str) -> None:
    """Nothing is kept of the address until its owner opens the link."""
    require_open()
    if not resets.mail_link(email, "has_account"):
        outbox.post(email.lower(), "sign_up", token=signing.dumps(email.lower(), salt=_SALT))


def address_in(token: str) -> str:
    try:
        email: str = signing.loads(token, salt=_SALT, max_age=LIFETIME)
    except signing.BadSignature:
        raise NotFound("This link has expired, or is not whole. Ask for a new one.") from None
    if Person.objects.filter(email=email).exists():
        raise NotFound("This address has an account now. Sign in, or reset its password.")
    return email


@transaction.atomic
def with_new_account(token: str, *, password: str, tenant_id: str) -> Person:
    person = invitations.new_account(address_in(token), password)
    addresses.set_verified(person)
    make_tenant(person, tenant_id)
    return person


@transaction.atomic
def make_tenant(person: Person, tenant_id: str) -> Tenant:
    # The lock makes sign-ups take turns, so that both counts below hold.
    current = SignUpTerms.objects.select_for_update().first()
    require_open()
    assert current is not None
    if not addresses.is_verified(person):
        raise Forbidden("Verify your address first, on your account's page.")
    now = timezone.now()
    lately = Person.objects.filter(signed_up_at__gt=now - timedelta(days=1))
    if lately.count() >= current.tenants_per_day:
        message = "This server takes no more sign-ups today. Try again tomorrow."
        raise RateLimited(message, retry_after=3600)
    if not Person.objects.filter(id=person.id, signed_up_at=None).update(signed_up_at=now):
        raise Conflict("You have made a tenant already. An operator can make you another.")
    actor = Actor(Credential.PERSON, tenant_id, person=person.email)
    try:
        tenant = add_tenant(actor, tenant_id, current.plan)
    except Conflict:
        raise Invalid.field("tenant_id", "This name is taken.") from None
    Membership.objects.create(person=person, tenant=tenant, role=Role.OWNER)
    server_log.record(Act.SIGNED_UP, person.email, by=actor, detail=f"Tenant {tenant_id}")
    with tenant_context(tenant):
        audit.record(actor, "join", "member", person.email, role=Role.OWNER)
    return tenant
