from importlib import import_module

from django.apps import AppConfig

# These add settings, jobs, a step to making a tenant, and what rollback and redaction reach.
_REGISTERING = (
    "causal.judging",
    "causal.transcripts",
    "causal.undoing",
    "embedding",
    "enriching",
    "entities.linking",
    "entities.undoing",
    "erasing.dropping",
    "erasing.purging",
    "indexing.spaces",
    "policy",
    "retention",
    "search.profile",
    "upkeep.arbitrating",
    "upkeep.following",
    "upkeep.runs",
    "upkeep.settling",
    "writing.disowning",
    "writing.rescreening",
)


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        for module in _REGISTERING:
            import_module(f"memory.{module}")
