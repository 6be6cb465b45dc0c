from importlib import import_module

from django.apps import AppConfig

# These hold its jobs and settings.
_REGISTERING = (
    "indexing.spaces",
    "jobs.enrichment",
    "jobs.missing_vectors",
    "policy",
    "search.profile",
    "writing.disowning",
)


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        for module in _REGISTERING:
            import_module(f"memory.{module}")
