from django.apps import AppConfig
from django.core import checks


class CoreConfig(AppConfig):
    name = "core"

    def ready(self) -> None:
        from core import declarations, lookups  # noqa: F401

        checks.register(declarations.check_declarations, checks.Tags.models)
