import json
import stat

import pytest

TOML = '# Mine\nmodel = "o"  # the best\n\n[mcp_servers.other]\ncommand = "x"\n'
THEIRS = {"hooks": [{"type": "command", "command": "say é"}]}
HOOKS = json.dumps({"hooks": {"Stop": [THEIRS], "SessionEnd": []}, "a": 1.50}, indent="\t")
SAVED = {
    "claude-code": {".claude/settings.json": HOOKS, ".claude.json": '{"n":1e3,"mcpServers":{}}'},
    "codex": {".codex/config.toml": TOML, ".codex/hooks.json": ""},
    "cursor": {".cursor/hooks.json": '{ "hooks": { "stop": [ {"command": "x"} ] } }\n'},
    "zsh": {".zshrc": "alias l=ls"},
    "fish": {},
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "ZDOTDIR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def save(home, name, text):
    """As a dotfile manager does: a link to a file in a repository."""
    (real := home / "dotfiles" / name.replace("/", "-")).parent.mkdir(exist_ok=True)
    real.write_bytes(text.encode())
    real.chmod(0o640)
    (home / name).parent.mkdir(exist_ok=True)
    (home / name).symlink_to(real)


def snapshot(home):
    return {
        path: (path.is_file() and path.read_bytes(), path.is_symlink(), path.stat().st_mode)
        for path in home.rglob("*")
        if ".fleetlore-client" not in path.parts
    }


@pytest.mark.parametrize("is_from_windows", [False, True])
@pytest.mark.parametrize("client", SAVED)
def test_installing_twice_and_removing_leaves_every_byte(home, run, agent, client, is_from_windows):
    for name, text in SAVED[client].items():
        save(home, name, "\ufeff" + text.replace("\n", "\r\n") if is_from_windows else text)
    before = snapshot(home)

    run(agent.key, f"connect {client} --install")
    installed = snapshot(home)
    assert "Changed" not in run(agent.key, f"connect {client} --install")
    assert before != installed == snapshot(home)
    (private,) = (p for p in home.rglob("*") if p.is_file() and agent.key in p.read_text())
    assert (private.name, stat.S_IMODE(private.stat().st_mode)) == ("config.json", 0o600)

    run(agent.key, f"connect {client} --remove")
    assert (snapshot(home), agent.key in private.read_text()) == (before, False)


def test_what_was_added_since_stays_and_a_server_set_up_by_hand_too(home, run, agent):
    save(home, ".claude.json", by_hand := '{"mcpServers": {"fleetlore": {"url": "mine"}}}')
    assert "which stays" in run(agent.key, "connect claude-code --install")
    run(agent.key, "connect codex --install")
    settings = json.loads((home / ".claude/settings.json").read_text())
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    with (home / ".codex/config.toml").open("a") as file:
        file.write('[mcp_servers.fleetlore.tools.x]\napproval_mode = "approve"\n\n# Next\n[tui]\n')

    run(agent.key, "connect claude-code --remove")
    run(agent.key, "connect codex --remove")

    assert json.loads((home / ".claude/settings.json").read_text()) == {"hooks": {"Stop": [THEIRS]}}
    assert (home / ".claude.json").read_text() == by_hand
    assert (home / ".codex/config.toml").read_text() == "# Next\n[tui]\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "hooks.json",
            '{\n// mine\n"hooks": {}}',
            "line 2 is not valid JSON (JSON has no comments)",
        ),
        ("hooks.json", '{"hooks": {"Stop": {}}}', "`hooks.Stop` is not an array"),
        ("config.toml", "model = o", "not valid TOML"),
        ("config.toml", "mcp_servers = { a = {} }", "a table of its own"),
    ],
)
def test_a_file_that_is_not_understood_stops_everything(home, run, agent, name, text, cause):
    save(home, f".codex/{name}", text)
    before = snapshot(home)

    assert cause in run(agent.key, "connect codex --install", status=1)
    assert (snapshot(home), (home / ".fleetlore-client").exists()) == (before, False)


def test_only_an_agents_key_is_saved(home, run, tenant):
    assert "no agent's key" in run(tenant.key, "connect cursor --install", status=1)
    assert snapshot(home) == {}
