"""What each client tells its hooks, in one shape, and how it is answered."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

AGENTS = ("claude-code", "cursor", "codex")
SHELLS = ("bash", "zsh", "fish")

Kind = Literal["start", "prompt", "command", "edit", "reply", "stop", "end", "other"]
Payload = dict[str, Any]

_TRANSCRIPT_TAIL_BYTES = 4 * 1024 * 1024
_GOES_TO = re.compile(
    r"""(?:^|[;&|(\n])\s*(?:cd|pushd|(?P<only_for_itself>git|make)\s+-C)\s+(?:--\s+)?"""
    r"""(?P<folder>"[^"]+"|'[^']+'|(?!-)[^\s;&|)]+)"""
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)


class Event(NamedTuple):
    kind: Kind
    session: str
    folders: list[str]
    """Every place that it concerns. All must be approved."""
    text: str = ""
    """The prompt, the reply or the command."""
    status: int = 0
    output: str = ""
    files: tuple[str, ...] = ()


def read_event(client: str, data: bytes) -> Event:
    event = _read(client, data)
    if event.kind != "command" or not event.folders:
        return event
    # A client tells where a command began, and not where it went.
    folders, here = list(event.folders), event.folders[-1 if client == "codex" else 0]
    for found in _GOES_TO.finditer(event.text):
        target = os.path.expandvars(found["folder"].strip("\"'"))
        folders.append(there := str(Path(here) / Path(target).expanduser()))
        here = here if found["only_for_itself"] else there
    return event._replace(folders=folders)


def _read(client: str, data: bytes) -> Event:
    if client in SHELLS:
        session, status, began_in, ended_in, command = os.fsdecode(data).split("\0", 4)
        # As for the shell's own history, a leading space keeps a command private.
        kind: Kind = "other" if command.startswith(" ") else "command"
        return Event(kind, session, [began_in, ended_in], command, int(status))
    payload = json.loads(data.decode("utf-8-sig", errors="replace"))
    if client == "cursor":
        return _from_cursor(payload)
    if "cursor_version" in payload:
        # Cursor runs Claude Code's hooks as well as its own.
        return Event("other", "", [])
    return _from_claude_or_codex(client, payload)


def answer(client: str, kind: Kind, context: str) -> str:
    if not context:
        return ""
    if client == "cursor":
        goes_on = {"continue": True} if kind == "prompt" else {}
        return json.dumps({**goes_on, "additional_context": context})
    name = "SessionStart" if kind == "start" else "UserPromptSubmit"
    return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})


def _from_claude_or_codex(client: str, payload: Payload) -> Event:
    event = Event("other", payload["session_id"], [payload["cwd"]])
    given = payload.get("tool_input") or {}
    match payload["hook_event_name"], payload.get("tool_name"):
        case "SessionStart", _:
            return event._replace(kind="start")
        case "SessionEnd", _:
            return event._replace(kind="end")
        case "UserPromptSubmit", _ if client == "claude-code":
            from fleetlore_cli.transcript_readers.claude_code_prompts import typed_text

            return event._replace(kind="prompt", text=typed_text(payload["prompt"]))
        case "UserPromptSubmit", _:
            return event._replace(kind="prompt", text=payload["prompt"])
        case "Stop", _:
            return event._replace(kind="stop", text=payload.get("last_assistant_message") or "")
        case "PostToolUse", "Bash" if client == "codex":
            return _codex_command(event, payload)
        case "PostToolUse", "Bash" if not _is_unfinished(given, payload["tool_response"]):
            return event._replace(kind="command", text=given["command"])
        case "PostToolUseFailure", "Bash" if not payload.get("is_interrupt"):
            if failure := re.match(r"Exit code (\d+)(.*)", payload["error"], re.DOTALL):
                return _ran(event, given["command"], int(failure[1]), failure[2])
        case "PostToolUse", "Edit" | "Write":
            return _edited(event, [given["file_path"]])
        case "PostToolUse", "apply_patch":
            return _edited(event, _PATCHED_FILE.findall(given["command"]))
    return event


def _is_unfinished(given: Payload, response: Payload) -> bool:
    in_background = given.get("run_in_background") or response.get("backgroundTaskId")
    return bool(in_background or response.get("interrupted"))


def _codex_command(event: Event, payload: Payload) -> Event:
    """Codex tells its hooks no exit status. Its transcript has it."""
    from urllib.parse import unquote

    if not payload.get("transcript_path"):
        return event
    with Path(payload["transcript_path"]).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TRANSCRIPT_TAIL_BYTES, 0))
        lines = file.read().split(b"\n")
    call = payload["tool_use_id"]
    for line in (line for line in reversed(lines) if call.encode() in line):
        with suppress(ValueError):
            match json.loads(line).get("payload"):
                case {"item": {"id": id, "exit_code": int(status), "cwd": str(cwd)}} if id == call:
                    folder = unquote(cwd[7:]) if cwd.startswith("file://") else cwd
                    event = event._replace(folders=[*event.folders, folder])
                    command = payload["tool_input"]["command"]
                    return _ran(event, command, status, str(payload["tool_response"]))
    return event


def _from_cursor(payload: Payload) -> Event:
    given = payload.get("tool_input") or {}
    folders = [payload.get("cwd"), given.get("working_directory"), *payload["workspace_roots"]]
    event = Event("other", payload["conversation_id"], [folder for folder in folders if folder])
    match payload["hook_event_name"], payload.get("tool_name"):
        case "sessionStart", _:
            return event._replace(kind="start")
        case "sessionEnd", _:
            return event._replace(kind="end")
        case "beforeSubmitPrompt", _:
            return event._replace(kind="prompt", text=payload["prompt"])
        case "afterAgentResponse", _:
            return event._replace(kind="reply", text=payload["text"])
        case "stop", _ if payload["status"] == "completed":
            return event._replace(kind="stop")
        case "afterFileEdit", _:
            return _edited(event, [payload["file_path"]])
        case "postToolUse", "Shell":
            match json.loads(payload["tool_output"]):
                case {"exitCode": int(status), **rest}:
                    output = "\n".join(text for text in rest.values() if isinstance(text, str))
                    return _ran(event, given["command"], status, output)
        case "postToolUseFailure", "Shell" if payload["failure_type"] == "error":
            if not payload.get("is_interrupt"):
                return _ran(event, given["command"], 1, payload["error_message"])
    return event


def _ran(event: Event, command: str, status: int, output: str) -> Event:
    return event._replace(kind="command", text=command, status=status, output=output)


def _edited(event: Event, paths: list[str]) -> Event:
    root = event.folders[0]
    files = tuple(str(Path(root, path)) for path in paths)
    return event._replace(kind="edit", files=files)
