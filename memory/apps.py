from importlib import import_module

from django.apps import AppConfig

_WITH_JOBS_OR_SETTINGS = (
    "indexing.spaces",
    "jobs.embedder_move",
    "jobs.enrichment",
    "jobs.illegible_vectors",
    "jobs.missing_vectors",
    "policy",
    "search.profile",
)


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        from audit.changes import keepers
        from governance.deleted_agents import DISOWNERS
        from memory.models import Link, Memory, Rollback
        from memory.writing import disowning, keeper, revising

        for module in _WITH_JOBS_OR_SETTINGS:
            import_module(f"memory.{module}")
        keepers.add(keeper.MemoryKeeper(Memory), keeper.LinkKeeper(Link))
        keepers.add(keepers.Bookkeeping(Rollback))
        revising.FOLLOWERS.insert(0, keeper.follow_expiry)
        DISOWNERS.extend([disowning.disown, disowning.disown_earlier_holds])
