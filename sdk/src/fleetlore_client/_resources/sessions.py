import uuid
from collections.abc import Iterable
from typing import Literal, Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call
from fleetlore_client._requests import Request


class Sessions(Resource[C]):
    @call
    def start(
        self, session_id: str, **fields: Unpack[options.StartOptions]
    ) -> Request[results.StartedSession]:
        """Begin a session, and get what matters from earlier ones. A repeat gets the same."""
        body = {"session_id": session_id, **fields}
        return Request("POST", "/memory/session-start", body=body, idempotent=True)

    @call
    def flush(
        self,
        session_id: str,
        *,
        flush_tx_id: str | None = None,
        **fields: Unpack[options.FlushOptions],
    ) -> Request[results.FlushedSession]:
        """End a session, and choose the memories with which the next one will begin."""
        name = uuid.uuid4().hex if flush_tx_id is None else flush_tx_id
        body = {"session_id": session_id, "flush_tx_id": name, **fields}
        return Request("POST", "/memory/session-flush", body=body, idempotent=True)

    @call
    def continuity(
        self,
        session_id: str | None = None,
        *,
        max_items: int | None = None,
        format: Literal["json", "text"] = "json",
    ) -> Request[results.Continuity]:
        """The memories that a session began with, or the latest such set. It changes nothing."""
        query = {"session_id": session_id, "max_items": max_items, "format": format}
        return Request("GET", "/memory/continuity", query=query)

    @call
    def recall(self, query: str, **how: Unpack[options.EffortOptions]) -> Request[results.Answer]:
        """Search and follow links, as far as `effort` says."""
        return Request("POST", "/memory/recall", body={"query": query, **how}, reads_only=True)

    @call
    def search(
        self, query: str, *, explain: bool = False, **within: Unpack[options.AnchorOptions]
    ) -> Request[results.Answer]:
        """Find memories to trace from, and follow no link."""
        body = {"request": {"query_text": query, **within}, "explain": explain}
        return Request("POST", "/memory/search", body=body, reads_only=True)

    @call
    def hydrate(
        self, bead_ids: list[str], **reach: Unpack[options.Hydration]
    ) -> Request[results.Hydrated]:
        """Up to 50 memories that were drawn from turns, each with the turn that it came from."""
        body = {"bead_ids": bead_ids, **reach}
        return Request("POST", "/memory/hydrate", body=body, reads_only=True)

    @call
    def submit_transcript(
        self,
        node_id: str,
        events: Iterable[options.TranscriptEvent],
        **window: Unpack[options.TranscriptOptions],
    ) -> Request[results.TranscriptReceipt]:
        """Turn up to 500 events into cited memories. The cursors default to the events' span."""
        if not (listed := list(events)):
            raise ValueError("There are no events to submit.")
        span = {"cursor_from": listed[0]["seq"], "cursor_to": listed[-1]["seq"]}
        body = {"node_id": node_id, "events": listed, **span, **window}
        return Request("POST", "/interview/submit", body=body, idempotent=True)
