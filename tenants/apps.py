from importlib import import_module

from django.apps import AppConfig


class TenantsConfig(AppConfig):
    name = "tenants"

    def ready(self) -> None:
        from audit.changes import keepers
        from tenants.settings import KEEPER

        keepers.add(KEEPER)
        import_module("tenants.plans")
