from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import Pages, Request, by_cursor, segment


class Erasures(Resource[C]):
    @call
    def preview(
        self, selector: options.ErasureSelector, *, leave_out: options.LeaveOut | None = None
    ) -> Request[results.ErasurePreview]:
        """List what an erasure would destroy, with the digest that confirms it."""
        body = {"selector": selector, "leave_out": leave_out or {}}
        return Request("POST", "/erasures/preview", body=body, reads_only=True)

    @call
    def create(
        self,
        selector: options.ErasureSelector,
        *,
        digest: str,
        leave_out: options.LeaveOut | None = None,
    ) -> Request[results.Erasure]:
        """Destroy, for good, what the preview listed and what has matched since."""
        body = {"selector": selector, "digest": digest, "leave_out": leave_out or {}}
        return Request("POST", "/erasures", body=body, idempotent=True)

    @call
    def get(self, erasure_id: str) -> Request[results.Erasure]:
        """How far an erasure is and, once it is complete, its signed receipt."""
        return Request("GET", f"/erasures/{segment(erasure_id)}")

    @paged
    def list(self, *, page_size: int = 100) -> Pages[results.Erasure]:
        """The tenant's erasures, newest first."""
        query = {"limit": page_size}
        return Pages(Request("GET", "/erasures", query=query, pick="items"), by_cursor)


class LegalHold(Resource[C]):
    @call
    def get(self) -> Request[results.LegalHold]:
        """The tenant's legal hold. Raises `NotFoundError` if there is none."""
        return Request("GET", "/legal-hold")

    @call
    def place(self, reason: str) -> Request[results.LegalHold]:
        """Stop all erasure and retention, until the hold is released."""
        return Request("PUT", "/legal-hold", body={"reason": reason}, idempotent=True)

    @call
    def release(self) -> Request[None]:
        """Release the legal hold."""
        return Request("DELETE", "/legal-hold")
