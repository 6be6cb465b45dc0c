"""A home folder of its own, with the command run as people and their clients run it."""

import json
import subprocess
import sys
from pathlib import Path

SDK = Path(__file__).parents[2] / "sdk" / "src"


class Laptop:
    def __init__(self, home):
        self.home, self.project = home, home / "work" / "shop"
        self.project.mkdir(parents=True)
        # Nothing is inherited, so no client's variable can lead to a real home.
        self.variables = {"HOME": str(home), "PATH": "/usr/bin:/bin", "PYTHONPATH": str(SDK)}

    def run(self, *arguments, status=0, input=""):
        command = [sys.executable, "-P", "-m", "fleetlore_cli", *map(str, arguments)]
        done = subprocess.run(
            command, env=self.variables, input=input, capture_output=True, text=True, cwd=self.home
        )
        assert status in (None, done.returncode), done.stderr
        return done.stdout + done.stderr

    def connect(self, client, agent, url=None):
        options = [f"--url={url or agent.url}", f"--key={agent.key}", "--wait-ms=30000"]
        self.run("connect", client, "--install", *options)
        self.run("folders", "approve", self.project)

    def hook(self, name, client="claude-code", cwd=None, session="s1", **fields):
        """What it adds to the agent's context."""
        place = str(cwd or self.project)
        common = {"session_id": session, "cwd": place}
        if client == "cursor":
            common = {"conversation_id": session, "workspace_roots": [place], "cursor_version": "3"}
        event = json.dumps({"hook_event_name": name, **common, **fields})
        answer = json.loads(self.run("hook", client, input=event) or "{}")
        if client == "cursor":
            return answer.get("additional_context", "")
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def turn(self, prompt, reply, **where):
        given = self.hook("UserPromptSubmit", prompt=prompt, **where)
        self.hook("Stop", last_assistant_message=reply, **where)
        return given

    def send(self, client="claude-code", status=0):
        return self.run("connect", client, "--status", status=status)

    def files(self):
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}
