from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django_tenants.models import TenantMixin

from core.declarations import Declaration
from core.ids import new_id


class Plan(models.Model):
    """Limits that the operator puts tenants under. Null means none."""

    name = models.CharField(primary_key=True)
    max_memories = models.PositiveBigIntegerField(null=True)
    max_agents = models.PositiveBigIntegerField(null=True)
    writes_per_month = models.PositiveBigIntegerField(null=True)
    searches_per_month = models.PositiveBigIntegerField(null=True)
    llm_tokens_per_month = models.PositiveBigIntegerField(null=True)
    reads_per_minute = models.PositiveBigIntegerField(null=True)
    searches_per_minute = models.PositiveBigIntegerField(null=True)
    writes_per_minute = models.PositiveBigIntegerField(null=True)
    bulk_writes_per_minute = models.PositiveBigIntegerField(null=True)

    def __str__(self) -> str:
        return self.name


class VectorSpace(models.Model):
    """The embedder behind a set of vectors. Every process follows this, not its own settings."""

    id = models.SmallAutoField(primary_key=True)
    embedder = models.JSONField(help_text="How to run it. An API key in here is encrypted.")
    survey = models.JSONField(null=True, help_text="Null until the embedder has first answered.")
    is_default = models.BooleanField(default=False, help_text="The one that new tenants get.")

    class Meta:
        constraints = [
            models.UniqueConstraint("is_default", name="one_default", condition=Q(is_default=True))
        ]

    def __str__(self) -> str:
        return str(self.embedder["model"]).partition("@")[0]


class Tenant(TenantMixin):
    # `create_tenant` makes the schema itself, in the transaction that saves the row.
    auto_create_schema = False
    auto_drop_schema = True

    slug = models.CharField(unique=True, help_text="The `tenant_id` of the API.")
    created_at = models.DateTimeField(default=timezone.now)
    suspended_at = models.DateTimeField(null=True)
    delete_after = models.DateTimeField(null=True, help_text="When its grace period ends.")
    legal_hold = models.JSONField(null=True, help_text="Its reason, and when it was placed.")
    plan = models.ForeignKey(Plan, models.PROTECT, null=True, related_name="+")
    settings = models.JSONField(default=dict, help_text="Only what differs from the defaults.")
    vector_space = models.ForeignKey(VectorSpace, models.PROTECT, null=True, related_name="+")
    llm_providers = models.JSONField(default=dict, help_text="By role. Keys are encrypted.")

    stamp: str | None = None
    """If it came with a key: the database's `touches.STAMP` when the request began."""

    def __str__(self) -> str:
        return self.slug


class KeyKind(models.TextChoices):
    OPERATOR = "operator"
    TENANT = "tenant"
    AGENT = "agent"


class ApiKey(models.Model):
    """Keys live in the public schema, since it takes a key to choose any other."""

    id = models.UUIDField(primary_key=True, default=new_id)
    kind = models.CharField(choices=KeyKind)
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="keys")
    agent_id = models.CharField(null=True)
    user_key = models.UUIDField(null=True, default=None, db_default=None)
    label = models.CharField(null=True)
    read_only = models.BooleanField(default=False)
    key_prefix = models.CharField(help_text="Enough of the key to recognise it by.")
    digest = models.CharField(unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    # An OAuth grant is an agent's key with these three. It has no secret but its tokens.
    oauth_client_id = models.CharField(null=True, default=None, db_default=None)
    granted_by = models.CharField(null=True, default=None, db_default=None)
    audience = models.CharField(null=True, default=None, db_default=None)
    # Only a key that someone waits for has its first call noted, so no other request writes here.
    is_awaited = models.BooleanField(default=False, db_default=False)
    first_call_at = models.DateTimeField(null=True, default=None, db_default=None)

    holder: Any = None
    """Its agent's row, if `find_key` could read that with its own."""

    declared = Declaration(
        texts=("label",),
        plain=("agent_id", "key_prefix", "digest", "oauth_client_id", "granted_by", "audience"),
        outlives_erasure=True,
        left_out="A key is this server's.",
        counted_as={"erasure": "key_labels", "redaction": "keys"},
    )

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="key_names_its_holder",
                condition=Q(kind=KeyKind.OPERATOR, tenant=None, agent_id=None)
                | Q(kind=KeyKind.TENANT, tenant__isnull=False, agent_id=None)
                | Q(kind=KeyKind.AGENT, tenant__isnull=False, agent_id__isnull=False),
            )
        ]

    def __str__(self) -> str:
        return f"{self.key_prefix}…"

    @property
    def is_usable(self) -> bool:
        expired = self.expires_at is not None and self.expires_at <= timezone.now()
        return self.revoked_at is None and not expired

    @property
    def is_grant(self) -> bool:
        return self.oauth_client_id is not None

    def works_at(self, path: str) -> bool:
        return self.audience is None or f"{path}/".startswith(f"{self.audience}/")


class MeteredDay(models.Model):
    pk = models.CompositePrimaryKey("tenant", "day", "meter")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    meter = models.CharField()
    amount = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return f"{self.day}: {self.amount} {self.meter}"


class RateWindow(models.Model):
    """One caller's requests of one kind in its current minute. The table is unlogged."""

    bucket = models.CharField(primary_key=True)
    ends_at = models.DateTimeField()
    requests = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.bucket}: {self.requests}"


class SignUpTerms(models.Model):
    """Sign-up is open while this table has its one row."""

    id = models.BooleanField(primary_key=True, default=True)
    plan = models.ForeignKey(Plan, models.PROTECT, related_name="+")
    tenants_per_day = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.tenants_per_day} a day, on {self.plan_id}"


class Act(models.TextChoices):
    SIGN_IN = "sign_in", "Signed in"
    SIGN_IN_FAILED = "sign_in_failed", "Sign-in failed"
    PASSWORD_CHANGED = "password_changed", "Password changed"
    RESET_LINK = "reset_link", "Reset link made"
    PASSWORD_RESET = "password_reset", "Password reset"
    STARTED_AFRESH = "started_afresh", "Account started afresh"
    ADDRESS_VERIFIED = "address_verified", "Address verified"
    TWO_FACTOR_ON = "two_factor_on", "Two-factor turned on"
    TWO_FACTOR_OFF = "two_factor_off", "Two-factor turned off"
    RECOVERY_CODES = "recovery_codes", "Recovery codes renewed"
    SSO_CONNECTED = "sso_connected", "Single sign-on connected"
    SSO_DISCONNECTED = "sso_disconnected", "Single sign-on disconnected"
    OPERATOR_INVITED = "operator_invited", "Operator invited"
    OPERATOR_UNINVITED = "operator_uninvited", "Operator's invitation withdrawn"
    OPERATOR_ADDED = "operator_added", "Operator added"
    OPERATOR_REMOVED = "operator_removed", "Operator removed"
    PLAN_SAVED = "plan_saved", "Plan saved"
    PLAN_DELETED = "plan_deleted", "Plan deleted"
    PLAN_ASSIGNED = "plan_assigned", "Tenant's plan changed"
    SIGN_UP_OPENED = "sign_up_opened", "Sign-up opened or changed"
    SIGN_UP_CLOSED = "sign_up_closed", "Sign-up closed"
    SIGNED_UP = "signed_up", "Signed up"
    MAIL_REFUSED = "mail_refused", "Mail given up"


class ServerEvent(models.Model):
    """What happened to an account or to the server, which is in no one tenant's audit log."""

    id = models.UUIDField(primary_key=True, default=new_id)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    act = models.CharField(help_text="An `Act`.")
    subject = models.CharField(db_index=True, help_text="An address, a plan or a tenant.")
    by = models.CharField(blank=True)
    detail = models.CharField(blank=True)
    ip = models.CharField(blank=True)

    def __str__(self) -> str:
        return Act(self.act).label
