from importlib import import_module

from django.apps import AppConfig


class FleetloreConfig(AppConfig):
    name = "fleetlore"

    def ready(self) -> None:
        import_module("fleetlore.celery")
