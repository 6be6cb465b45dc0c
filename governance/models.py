from django.db import models
from django.utils import timezone

from core.actor import Identity, Trust
from core.ids import new_id


class Visibility(models.TextChoices):
    AGENT = "scope_agent", "Its author only"
    TEAM = "scope_team", "Its fleet"
    ORG = "scope_org", "The whole tenant"


class Agent(models.Model):
    """Other tables name an agent by `agent_id` alone, so what it wrote outlives it."""

    id = models.UUIDField(primary_key=True, default=new_id)
    agent_id = models.CharField(unique=True)
    display_name = models.CharField(null=True)
    fleet_id = models.CharField(null=True, help_text="The agent's home fleet.")
    trust_level = models.PositiveSmallIntegerField(
        choices=[(trust.value, trust.name.lower()) for trust in Trust], default=Trust.STANDARD.value
    )
    search_profile = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.agent_id

    @property
    def identity(self) -> Identity:
        trust = Trust(self.trust_level)
        return Identity(self.agent_id, trust, self.fleet_id, search_profile=self.search_profile)
