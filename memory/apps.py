from importlib import import_module

from django.apps import AppConfig

# These add settings, jobs, a step to making a tenant, and the stores that redaction reaches.
_REGISTERING = (
    "enriching",
    "indexing.spaces",
    "policy",
    "retention",
    "search.profile",
    "writing.rescreening",
)


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        for module in _REGISTERING:
            import_module(f"memory.{module}")
