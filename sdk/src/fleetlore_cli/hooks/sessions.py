"""What a session's hooks leave for one another. All of its text is masked."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypedDict

from fleetlore_cli.hooks.fixes import Step
from fleetlore_cli.hooks.home import folder_of, locked, save_json

_KEPT_SECONDS = 24 * 3600


class Session(TypedDict, total=False):
    prompt: str
    reply: str
    finished: dict[str, str]
    """The id and the prompt of the turn that was captured last."""
    steps: list[Step]
    given_ids: list[str]
    """The memories that the agent has in its context."""
    given_lines: list[str]
    has_turns: bool


def _path(client: str, name: str) -> Path:
    return folder_of(client, "sessions") / name.encode(errors="replace")[-100:].hex()


@contextmanager
def opened(client: str, name: str) -> Iterator[Session]:
    """Locked, since a client may run its tools side by side."""
    path = _path(client, name)
    with locked(folder_of(client) / "sessions.lock"):
        session: Session = {}
        with suppress(FileNotFoundError, ValueError):
            session = json.loads(path.read_bytes())
        yield session
        if session:
            save_json(path, session)
        else:
            path.unlink(missing_ok=True)


def drop_turn(session: Session) -> None:
    session.pop("prompt", None)
    session.pop("reply", None)
    session.pop("finished", None)


def forget_idle(client: str) -> None:
    with locked(folder_of(client) / "sessions.lock"):
        for path in folder_of(client, "sessions").iterdir():
            if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                path.unlink()
