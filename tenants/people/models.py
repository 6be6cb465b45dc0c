"""People live in the public schema. No tenant's table points at them: the log keeps a name."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone

from core.ids import new_id
from tenants.models import Tenant


class Person(AbstractBaseUser):
    id = models.UUIDField(primary_key=True, default=new_id)
    email = models.EmailField(unique=True, help_text="In lower case.")
    is_operator = models.BooleanField(default=False)

    objects = BaseUserManager()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        verbose_name_plural = "people"


class Role(models.TextChoices):
    OWNER = "owner", "Owner: everything, including people"
    ADMIN = "admin", "Admin: everything but people"
    REVIEWER = "reviewer", "Reviewer: reads shared memories, and decides on what waits"
    AUDITOR = "auditor", "Auditor: reads everything, and changes nothing"


class Membership(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    person = models.ForeignKey(Person, models.CASCADE, related_name="memberships", db_index=False)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    role = models.CharField(choices=Role)
    reveals = models.JSONField(default=list, db_default=[], help_text="Kinds in the vault.")
    created_at = models.DateTimeField(default=timezone.now)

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
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.email} to {self.tenant}"


class Cached(models.Model):
    """The table of Django's database cache, as a model so that a migration makes it."""

    cache_key = models.CharField(primary_key=True, max_length=255)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.cache_key
