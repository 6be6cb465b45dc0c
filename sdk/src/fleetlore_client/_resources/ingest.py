from collections.abc import Iterable
from typing import Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call
from fleetlore_client._requests import (
    Request,
    segment,
)


class Ingest(Resource[C]):
    @call
    def preview(self, **source: Unpack[options.PreviewOptions]) -> Request[results.IngestPreview]:
        """Read facts from one of `content`, `file` and `url`. Nothing is stored."""
        # Not `reads_only`: a second try would spend the tenant's LLM tokens again.
        return Request("POST", "/ingest/preview", body=source)

    @call
    def commit(
        self, facts: Iterable[results.Fact], **fields: Unpack[options.CommitOptions]
    ) -> Request[results.IngestReport]:
        """Store facts as the next version of their source. It is safe to repeat."""
        return Request("POST", "/ingest/commit", body={"facts": list(facts), **fields})

    @call
    def undo(self, run_id: str) -> Request[int]:
        """Take a commit back, and return how many memories have gone with it."""
        return Request("POST", f"/ingest/undo/{segment(run_id)}", pick="deleted")
