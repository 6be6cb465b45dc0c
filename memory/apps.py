from importlib import import_module

from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        # These add to the tenant's settings, the jobs, and the stores that redaction reaches.
        for module in ("policy", "search.profile", "retention", "writing.rescreening"):
            import_module(f"memory.{module}")
