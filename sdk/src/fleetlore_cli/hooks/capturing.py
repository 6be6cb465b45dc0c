"""From the events of an approved folder to requests in the spool."""

import os
from datetime import datetime
from pathlib import Path
from typing import Any

from fleetlore_cli.hooks import fixes, quoting, sessions, spool
from fleetlore_cli.hooks.events import SHELLS, Event
from fleetlore_cli.hooks.masking import masked


def note_prompt(client: str, event: Event) -> None:
    prompt = masked(quoting.without_blocks(event.text))
    with sessions.opened(client, event.session) as session:
        # A prompt that is typed during a turn, or after an interruption, joins the one before.
        session["prompt"] = "\n\n".join(filter(None, [session.get("prompt", "")[-8000:], prompt]))
        session.pop("reply", None)
        session.pop("finished", None)


def note_reply(client: str, event: Event) -> None:
    reply = masked(quoting.without_blocks(event.text))
    with sessions.opened(client, event.session) as session:
        if reply and ("prompt" in session or "finished" in session):
            session["reply"] = quoting.without_echoes(reply, session.get("given_lines", []))


def finish_turn(client: str, event: Event) -> None:
    note_reply(client, event)
    with sessions.opened(client, event.session) as session:
        if "prompt" in session:
            session["finished"] = {"id": _new_id(), "prompt": session.pop("prompt")}
        elif "reply" not in session or "finished" not in session:
            return
        # Another hook may have made the agent go on. Under the same id, this revises the turn.
        turn = session["finished"]
        said = {"user": turn["prompt"], "assistant": session.pop("reply", "")}
        if turns := [{"role": role, "content": text} for role, text in said.items() if text]:
            fields = {"session_id": event.session, "turn_id": turn["id"], "turns": turns}
            spool.add(client, _turn(client, event, **fields))
            session["has_turns"] = True


def end_session(client: str, event: Event) -> None:
    with sessions.opened(client, event.session) as session:
        if session.pop("has_turns", False):
            body = {"session_id": event.session, "source": client, "flush_tx_id": _new_id()}
            spool.add(client, _item(event, "/memory/session-flush", body))
        sessions.drop_turn(session)


def note_edits(client: str, event: Event) -> None:
    names = [masked(os.path.relpath(file, event.folders[0])) for file in event.files]
    with sessions.opened(client, event.session) as session:
        for name in names:
            fixes.follow(session.setdefault("steps", []), fixes.edit_step(event.folders[0], name))


def note_command(client: str, event: Event) -> None:
    output = masked(event.output) if event.status else ""
    step = fixes.command_step(event.folders[0], masked(event.text), event.status, output)
    if not step["text"]:
        return
    items = [_shell_command(client, event, step)] if client in SHELLS else []
    with sessions.opened(client, event.session) as session:
        if fix := fixes.follow(session.setdefault("steps", []), step):
            items += _reports(client, event, fix, step)
        if items:
            spool.add(client, *items)


def _shell_command(client: str, event: Event, step: fixes.Step) -> spool.Item:
    folder = masked(Path(event.folders[0]).name)
    body = {
        "content": f"`{step['text']}` exited with status {step['status']} in {folder}.",
        "memory_type": "action",
        "visibility": "scope_agent",
        # With its own time, the same command again is no repeat.
        "ts_valid_start": datetime.now().astimezone().isoformat(),
        "metadata": {"client": client, "exit_status": step["status"]},
    }
    return _item(event, "/memories", body)


def _reports(client: str, event: Event, fix: fixes.Fix, worked: fixes.Step) -> list[spool.Item]:
    """A run of its own for Forge: a lesson that the fleet may read, and the success."""
    run = f"fix-{_new_id()}"
    result = f"`{worked['text']}` now succeeds."
    outcome = {"outcome": f"{fix.symptom()} {result}", "outcome_type": "success", "run_id": run}
    if not fix.steps:
        # What mended it was not seen, so there is nothing to teach.
        return [_item(event, "/evolve/report", outcome)]
    lines = [fix.symptom(), *fix.remedy(), result]
    lesson = _turn(
        client,
        event,
        session_id=run,
        turns=[{"role": "assistant", "content": "\n".join(lines)}],
        crawler_updates={
            "beads_create": [{"type": "lesson", "title": _title(fix), "summary": lines[1:]}],
            "associations": [],
        },
    )
    return [lesson, _item(event, "/evolve/report", outcome)]


def _title(fix: fixes.Fix) -> str:
    """Within a title's 300 characters, of which the error takes up to 180."""
    command = fix.failure["text"]
    short = command[:100] + "…" * (len(command) > 100)
    return fix._replace(failure={**fix.failure, "text": short}).symptom()


def _turn(client: str, event: Event, **fields: Any) -> spool.Item:
    body = {
        "turn_id": _new_id(),
        "occurred_at": datetime.now().astimezone().isoformat(),
        "metadata": {"client": client},
        **fields,
    }
    return _item(event, "/memory/turn-finalized", body)


def _item(event: Event, path: str, body: dict[str, Any]) -> spool.Item:
    return {"path": path, "body": body, "folders": [str(Path(f).resolve()) for f in event.folders]}


def _new_id() -> str:
    return os.urandom(12).hex()
