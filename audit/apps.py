from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "audit"

    def ready(self) -> None:
        from audit.changes import keepers
        from audit.models import Change

        keepers.add(keepers.Bookkeeping(Change))
