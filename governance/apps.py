from importlib import import_module

from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        # These add their sections to the tenant's settings, and their names to the audit log.
        for module in ("policy", "consulting", "keystones"):
            import_module(f"governance.{module}")
