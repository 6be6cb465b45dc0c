"""One run of a hook. Whatever happens, it ends soon and with status 0."""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from fleetlore_cli.hooks import sessions, spool
from fleetlore_cli.hooks.events import Event, answer, read_event
from fleetlore_cli.hooks.home import (
    Config,
    Connection,
    are_approved,
    folder_of,
    home,
    load_config,
    log,
)

# For what has no deadline of its own, such as an input that is never closed.
GRACE_SECONDS = 3
_HEARTBEAT_SECONDS = 120
_RETRY_SECONDS = 30
_LONGEST_QUERY = 1500


def run(client: str, began: float) -> NoReturn:
    try:
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(GRACE_SECONDS)
        data = sys.stdin.buffer.read()
        config = load_config()
        if connection := config["connections"].get(client):
            wait = connection["wait_ms"] / 1000
            signal.setitimer(signal.ITIMER_REAL, wait + GRACE_SECONDS)
            event = read_event(client, data)
            if event.session:
                context = _handle(client, config, event, began + wait)
                print(answer(client, event.kind, context), end="", flush=True)
                _start_delivery(client, event)
    except BaseException as error:
        with suppress(BaseException):
            if client in load_config()["connections"]:
                # Only its kind, since its message could quote text that is not masked.
                log(client, f"A hook stopped with {type(error).__name__}.")
    finally:
        os._exit(0)


def _give_up(*_: object) -> NoReturn:
    raise TimeoutError


def _handle(client: str, config: Config, event: Event, deadline: float) -> str:
    connection = config["connections"][client]
    is_approved = are_approved(config, event.folders)
    if event.kind == "start":
        from fleetlore_cli.hooks.context import at_start

        return at_start(client, connection, event.session, deadline, is_approved=is_approved)
    if not is_approved:
        # A turn that strays from the approved folders could tell of what it saw there.
        with sessions.opened(client, event.session) as session:
            sessions.drop_turn(session)
        return ""

    from fleetlore_cli.hooks import capturing

    match event.kind:
        case "prompt":
            return _on_prompt(client, connection, event, deadline)
        case "command":
            capturing.note_command(client, event)
        case "edit" if are_approved(config, event.files):
            capturing.note_edits(client, event)
        case "reply":
            capturing.note_reply(client, event)
        case "stop":
            capturing.finish_turn(client, event)
        case "end":
            capturing.end_session(client, event)
    return ""


def _on_prompt(client: str, connection: Connection, event: Event, deadline: float) -> str:
    from fleetlore_cli.hooks import capturing, context, masking, quoting

    query = masking.masked(quoting.without_blocks(event.text), _LONGEST_QUERY)
    recall = context.start_recall(connection, query) if query else None
    # While the server searches, since a long prompt takes as long to mask.
    capturing.note_prompt(client, event)
    return context.recalled(client, event.session, recall, deadline) if recall else ""


def _start_delivery(client: str, event: Event) -> None:
    is_start = event.kind == "start"
    is_pressing = event.kind in ("stop", "end") or _age(client, "tried") > _RETRY_SECONDS
    is_due = _age(client, "heartbeat") > _HEARTBEAT_SECONDS
    if not (is_start or is_due or (is_pressing and spool.waiting(client))):
        return
    if is_start or is_due:
        (folder_of(client) / "heartbeat").touch()
    # It stays until all is sent, so that a server that is away is not tried at every event.
    (folder_of(client) / "tried").touch()
    import subprocess

    tasks = ["--heartbeat"] * (is_start or is_due) + ["--refresh"] * is_start
    # With none of the hook's pipes or its process group, so that no client waits for it or ends it.
    subprocess.Popen(
        [sys.executable, "-P", "-m", "fleetlore_cli.hooks.delivery", client, *tasks],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=home(),
        start_new_session=True,
    )


def _age(client: str, stamp: str) -> float:
    try:
        return abs(time.time() - (folder_of(client) / stamp).stat().st_mtime)
    except FileNotFoundError:
        return float("inf")
