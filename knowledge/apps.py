from importlib import import_module

from django.apps import AppConfig

# These hold its jobs.
_REGISTERING = (
    "causes.judged_links",
    "causes.rollback",
    "causes.transcripts",
    "cleanups.runs",
    "entities.mentions",
    "entities.removal",
    "facts.arbitration",
    "facts.derived",
    "facts.settlement",
)


class KnowledgeConfig(AppConfig):
    name = "knowledge"

    def ready(self) -> None:
        for module in _REGISTERING:
            import_module(f"knowledge.{module}")
