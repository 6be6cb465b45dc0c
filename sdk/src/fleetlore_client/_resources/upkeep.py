from typing import Literal, Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import Pages, Request, by_cursor, segment


class Conflicts(Resource[C]):
    @paged
    def list(self, *, page_size: int = 100) -> Pages[results.OpenConflict]:
        """Pairs that cannot both be true and wait for a decision, newest first."""
        query = {"limit": page_size}
        return Pages(Request("GET", "/conflicts", query=query, pick="items"), by_cursor)

    @call
    def resolve(
        self, conflict_id: str, *, keep: Literal["earlier", "later", "both"]
    ) -> Request[results.Ruling]:
        """Say which of two memories holds. Give a conflict's id, or a marked memory's."""
        return Request("POST", f"/conflicts/{segment(conflict_id)}/resolve", body={"keep": keep})


class Rulings(Resource[C]):
    @paged
    def list(
        self, *, page_size: int = 100, **filters: Unpack[options.RulingFilters]
    ) -> Pages[results.Ruling]:
        """The server's decisions that a memory is replaced or a duplicate, with their reasons."""
        query = {"limit": page_size, **filters}
        return Pages(Request("GET", "/rulings", query=query, pick="items"), by_cursor)

    @call
    def undo(self, ruling_id: str) -> Request[results.Ruling]:
        """Take back one of the server's decisions on a memory. It does not make it again."""
        return Request("POST", f"/rulings/{segment(ruling_id)}/undo")


class Claims(Resource[C]):
    @call
    def state(
        self,
        subject: str,
        predicate: str,
        value: str,
        *,
        source_id: str,
        quote: str,
        **more: Unpack[options.ClaimOptions],
    ) -> Request[results.Claim]:
        """Claim a fact, citing its exact words. One that stands already gains evidence."""
        body = {"subject": subject, "predicate": predicate, "value": value, **more}
        cited = {"source_id": source_id, "quote": quote}
        return Request("POST", "/claims", body=body | cited, idempotent=True)

    @call
    def get(self, claim_id: str) -> Request[results.Claim]:
        """One claim, with its evidence."""
        return Request("GET", f"/claims/{segment(claim_id)}")

    @paged
    def list(
        self, *, page_size: int = 100, **filters: Unpack[options.ClaimFilters]
    ) -> Pages[results.Claim]:
        """Claims with their evidence, newest first."""
        query = {"limit": page_size, **filters}
        return Pages(Request("GET", "/claims", query=query, pick="items"), by_cursor)


class Upkeep(Resource[C]):
    @call
    def start(
        self, kind: options.UpkeepKind, *, dry_run: bool, fleet_id: str | None = None
    ) -> Request[results.UpkeepRun]:
        """Begin a run in the background. `get` shows how far it is."""
        body = {"kind": kind, "dry_run": dry_run, "fleet_id": fleet_id}
        return Request("POST", "/upkeep/runs", body=body)

    @call
    def get(self, run_id: str) -> Request[results.UpkeepRun]:
        """A run, with each change that it has made and why."""
        return Request("GET", f"/upkeep/runs/{segment(run_id)}")

    @paged
    def list(
        self, *, kind: options.UpkeepKind | None = None, page_size: int = 20
    ) -> Pages[results.UpkeepRun]:
        """Runs, newest first. An agent sees its own."""
        query = {"kind": kind, "limit": page_size}
        return Pages(Request("GET", "/upkeep/runs", query=query, pick="items"), by_cursor)

    @call
    def undo(self, run_id: str) -> Request[results.UpkeepRun]:
        """Take back all that a run did, leaving later changes alone."""
        return Request("POST", f"/upkeep/runs/{segment(run_id)}/undo")
