"""What every framework's session hook does."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fleetlore_client._client import Fleetlore
from fleetlore_client._tools import require_blocking
from fleetlore_client._users import for_run
from fleetlore_client.errors import FleetloreError
from fleetlore_client.options import CaptureOptions

logger = logging.getLogger("fleetlore_client")


@dataclass(frozen=True)
class SessionKeeper:
    client: Fleetlore
    read_only: bool
    raise_errors: bool
    capture_options: CaptureOptions

    def __post_init__(self) -> None:
        require_blocking(self.client)

    def continuity(self, run: object, session_id: str) -> str:
        """`run` is the config or the deps that may name an end user."""
        with self._tolerating(f"Session {session_id} goes without continuity"):
            sessions = for_run(self.client, run, self.capture_options).sessions
            return (sessions.continuity if self.read_only else sessions.start)(session_id).text
        return ""

    def capture(
        self,
        run: object,
        user: str,
        assistant: str,
        tools: Iterable[str],
        session_id: str,
        turn_id: str | None,
    ) -> None:
        if self.read_only or not (user + assistant).strip():
            return
        with self._tolerating(f"A turn of session {session_id} was not captured"):
            for_run(self.client, run, self.capture_options).capture(
                user,
                assistant,
                session_id=session_id,
                turn_id=turn_id,
                traces=[{"tool": name} for name in tools],
                **self.capture_options,
            )

    @contextmanager
    def _tolerating(self, consequence: str) -> Iterator[None]:
        """To raise would cost the user an answer that the model has given, or could give."""
        try:
            yield
        except FleetloreError as error:
            if self.raise_errors:
                raise
            logger.warning("%s: %s", consequence, error)
