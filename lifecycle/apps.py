from importlib import import_module

from django.apps import AppConfig

# These hold its jobs.
_REGISTERING = (
    "erasure.purge",
    "erasure.tenant_drop",
    "redaction.memories",
    "retention.expiry",
    "retention.rules",
)


class LifecycleConfig(AppConfig):
    name = "lifecycle"

    def ready(self) -> None:
        for module in _REGISTERING:
            import_module(f"lifecycle.{module}")
