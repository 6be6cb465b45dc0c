from importlib import import_module

from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        # These add their sections to the tenant's settings.
        for module in ("policy", "consulting"):
            import_module(f"governance.{module}")
