"""Where each client keeps a person's settings, and what is added to them."""

import math
import os
import shlex
import sys
from pathlib import Path
from typing import Any

from fleetlore_cli.hooks.running import GRACE_SECONDS

# By its path, since an editor may not have the shell's PATH. -P keeps a project's files from being
# imported in place of ours.
PROGRAM = [sys.executable, "-P", "-m", "fleetlore_cli"]

_LIFE_CYCLE = dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"])
_MATCHERS: dict[str, dict[str, str | None]] = {
    "claude-code": {**_LIFE_CYCLE, "PostToolUse": "Bash|Edit|Write", "PostToolUseFailure": "Bash"},
    "codex": {**_LIFE_CYCLE, "PostToolUse": "Bash|apply_patch"},
    "cursor": {
        **dict.fromkeys(["sessionStart", "beforeSubmitPrompt", "afterAgentResponse"]),
        **dict.fromkeys(["afterFileEdit", "stop", "sessionEnd"]),
        **dict.fromkeys(["postToolUse", "postToolUseFailure"], "Shell"),
    },
}


def places_of(client: str) -> dict[str, str]:
    def named(variable: str, default: str = "") -> Path:
        return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()

    claude, codex = named("CLAUDE_CONFIG_DIR", ".claude"), named("CODEX_HOME", ".codex")
    cursor = Path.home() / ".cursor"
    places = {
        "claude-code": {
            "mcp": named("CLAUDE_CONFIG_DIR") / ".claude.json",
            "hooks": claude / "settings.json",
            "skills": claude / "skills",
        },
        "codex": {
            "mcp": codex / "config.toml",
            "hooks": codex / "hooks.json",
            "skills": Path.home() / ".agents" / "skills",
        },
        "cursor": {
            "mcp": cursor / "mcp.json",
            "hooks": cursor / "hooks.json",
            "skills": cursor / "skills",
        },
        "bash": {"startup": Path.home() / ".bashrc"},
        "zsh": {"startup": named("ZDOTDIR") / ".zshrc"},
        "fish": {"startup": named("XDG_CONFIG_HOME", ".config") / "fish" / "config.fish"},
    }
    return {role: str(path) for role, path in places[client].items()}


def hook_command(client: str) -> str:
    return shlex.join([*PROGRAM, "hook", client])


def hooks_of(client: str, wait_ms: int) -> dict[str, Any]:
    timeout = math.ceil(wait_ms / 1000) + GRACE_SECONDS + 1
    entries = {}
    for event, matcher in _MATCHERS[client].items():
        # A hook whose package is gone must not be an error at every prompt.
        handler = {"command": f"{hook_command(client)} || true", "timeout": timeout}
        if event == "SessionEnd":
            # Codex warns of a longer one.
            handler["timeout"] = 3
        if client == "cursor":
            entry: dict[str, Any] = {**handler, "command": hook_command(client)}
        else:
            entry = {"hooks": [{"type": "command", **handler}]}
        entries[event] = {"matcher": matcher, **entry} if matcher else entry
    return entries
