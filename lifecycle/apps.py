from importlib import import_module

from django.apps import AppConfig

_WITH_JOBS = ("erasure.purge", "erasure.tenant_drop", "redaction.runs", "retention.expiry")


class LifecycleConfig(AppConfig):
    name = "lifecycle"

    def ready(self) -> None:
        from lifecycle.retention import rules
        from memory.policy import retention_settings
        from memory.writing.keeper import OBSTACLES

        for module in _WITH_JOBS:
            import_module(f"lifecycle.{module}")
        retention_settings.on_change = rules.on_change
        OBSTACLES.append(rules.would_be_deleted_again)
