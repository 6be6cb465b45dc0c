"""People live in the public schema. No tenant's table points at them: the log keeps a name."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from core.ids import new_id
from tenants.models import Tenant


class Person(AbstractBaseUser):
    id = models.UUIDField(primary_key=True, default=new_id)
    email = models.EmailField(unique=True, help_text="In lower case.")
    is_operator = models.BooleanField(default=False)
    signed_up_at = models.DateTimeField(null=True, default=None, db_default=None)

    objects = BaseUserManager()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        verbose_name_plural = "people"


class Role(models.TextChoices):
    OWNER = "owner", "Owner: everything, including people"
    ADMIN = "admin", "Admin: everything but people"
    REVIEWER = "reviewer", "Reviewer: reads shared memories, and decides on what waits"
    AUDITOR = "auditor", "Auditor: reads everything, and changes nothing"


class Digests(models.TextChoices):
    DAY = "day", "Every day"
    WEEK = "week", "Every week"
    NEVER = "never", "Never"


class Notices(models.TextChoices):
    HOUR = "hour", "Within the hour"
    DAY = "day", "At most once a day"
    NEVER = "never", "Never"


class Membership(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    person = models.ForeignKey(Person, models.CASCADE, related_name="memberships", db_index=False)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    role = models.CharField(choices=Role)
    reveals = models.JSONField(default=list, db_default=[], help_text="Kinds in the vault.")
    created_at = models.DateTimeField(default=timezone.now)
    digests = models.CharField(choices=Digests, default="week", db_default="week")
    notices = models.CharField(choices=Notices, default="day", db_default="day")
    mail_due_at = models.DateTimeField(default=timezone.now, db_default=Now(), db_index=True)
    digest_sent_at = models.DateTimeField(null=True, default=None, db_default=None)
    notice_sent_at = models.DateTimeField(null=True, default=None, db_default=None)

    class Meta:
        constraints = [models.UniqueConstraint("person", "tenant", name="one_role")]

    def __str__(self) -> str:
        return f"{self.person}, {self.role} of {self.tenant}"


class Invitation(models.Model):
    """Its row goes when it is used. With no tenant, it makes an operator."""

    id = models.UUIDField(primary_key=True, default=new_id)
    digest = models.CharField(unique=True)
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="+")
    role = models.CharField(choices=Role, null=True)
    email = models.EmailField(null=True, help_text="Null in a link that the host has printed.")
    invited_by = models.CharField(null=True)
    is_mailed = models.BooleanField(
        default=False, db_default=False, help_text="Nobody else saw it, so it proves the address."
    )
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.email} to {self.tenant}"


class ResetLink(models.Model):
    """Its row goes when it is used."""

    digest = models.CharField(primary_key=True)
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    shown_to = models.ForeignKey(
        Person, models.CASCADE, null=True, related_name="+", help_text="Null if it was mailed."
    )
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"For {self.person}"


class Letter(models.Model):
    """Mail that waits to be sent. Its row goes when the mail server has taken it."""

    id = models.UUIDField(primary_key=True, default=new_id)
    to = models.EmailField()
    subject = models.CharField()
    body = models.TextField(help_text="Encrypted, since a link in it may open an account.")
    created_at = models.DateTimeField(default=timezone.now)
    send_after = models.DateTimeField(default=timezone.now, db_index=True)
    last_error = models.CharField(blank=True)

    def __str__(self) -> str:
        return self.subject


class Cached(models.Model):
    """The table of Django's database cache, as a model so that a migration makes it."""

    cache_key = models.CharField(primary_key=True, max_length=255)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.cache_key
