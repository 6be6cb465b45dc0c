from importlib import import_module

from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from audit.changes import keepers
        from audit.selectors import NAMED
        from governance.agents import AgentKeeper
        from governance.models import Agent, Keystone

        keepers.add(AgentKeeper(Agent))
        NAMED["keystone"] = Keystone.objects.only("id")
        # These hold its sections of the tenant's settings, and its jobs.
        for module in ("policy", "consulting", "name_model"):
            import_module(f"governance.{module}")
