from importlib import import_module

from django.apps import AppConfig
from django.conf import settings

from core import tracing


class FleetloreConfig(AppConfig):
    name = "fleetlore"

    def ready(self) -> None:
        from briefings import mail
        from core import touches
        from core.jobs import CHORES

        import_module("fleetlore.celery")
        CHORES.extend([mail.schedule, touches.trim])
        if settings.EXPORTS_TRACES:
            tracing.export()
