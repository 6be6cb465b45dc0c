"""Connects a client and disconnects it. Every file is understood before any is written."""

import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from fleetlore_cli import skill_sync
from fleetlore_cli.hooks import spool
from fleetlore_cli.hooks.delivery import deliver, delivering, server_at
from fleetlore_cli.hooks.home import (
    Connection,
    config_path,
    folder_of,
    load_config,
    locked,
    save_config,
)
from fleetlore_cli.setup.clients import PROGRAM, hook_command, hooks_of, places_of
from fleetlore_cli.setup.files import SERVER, JsonFile, SettingsFile, ShellFile, TomlFile


def install(
    client: str, url: str, key: str, *, fleet: str | None, compact: bool, wait_ms: int
) -> Iterator[str]:
    """Tells what it does."""
    with server_at(url, key) as server:
        identity = server.ask("GET", "/whoami")
    if not identity["agent_id"]:
        raise click.ClickException("That is no agent's key. `fleetlore agents create` makes one.")
    places = places_of(client)
    earlier = load_config()["connections"].get(client)
    if earlier and earlier["places"] != places:
        files = ", ".join(earlier["places"].values())
        raise click.ClickException(f"{client} is connected in {files}. Use --remove first.")
    connection = Connection(
        url=url,
        key=key,
        tenant_id=identity["tenant_id"],
        agent_id=identity["agent_id"],
        fleet=fleet,
        compact=compact,
        wait_ms=wait_ms,
        places=places,
        created=[*(earlier["created"] if earlier else []), *_missing(places)],
    )
    files_to_save, notes = _edited(client, connection, is_wanted=True)
    connection["created"] = list(dict.fromkeys(connection["created"]))

    with locked(delivering(client)):
        if earlier and _reader(earlier) != _reader(connection):
            # What was captured for one organisation must not reach another.
            yield from _clear(client)
        config = load_config()
        config["connections"][client] = connection
        save_config(config)
    if "startup" in places:
        script = Path(__file__).with_name(f"collector.{client}").read_text("utf-8")
        _collector(client).write_text(script.replace("@HOOK@", hook_command(client)), "utf-8")
    yield from _save(files_to_save)
    yield from notes
    yield from _if_switched_off(places_of(client))
    yield from deliver(client, refresh=True, heartbeat=True)
    yield f"{client} is connected as {identity['agent_id']}. The key is in {config_path()}."
    if client == "codex":
        yield "Codex runs new hooks only once you trust them: start it, and type /hooks."
    if not config["folders"]:
        yield "Nothing is captured or recalled until you run `fleetlore folders approve DIR`."


def remove(client: str) -> Iterator[str]:
    config = load_config()
    # Without the record of it, our entries are still known by their command.
    connection = config["connections"].pop(client, None) or _unrecorded(client)
    files, _ = _edited(client, connection, is_wanted=False)
    with locked(delivering(client)):
        yield from _save(files)
        save_config(config)
        if folder := connection["places"].get("skills"):
            manifest = Path(folder, skill_sync.MANIFEST)
            if str(manifest) in connection["created"] and manifest.exists():
                for change in skill_sync.sync(manifest.parent, {}):
                    yield f"Skill {change.folder}: {change.what}"
                manifest.unlink()
        yield from _clear(client)
        shutil.rmtree(folder_of(client))
    for path in sorted(connection["created"], key=len, reverse=True):
        with suppress(OSError):
            Path(path).rmdir()
    yield f"{client} is not connected now."


def status(client: str) -> Iterator[str]:
    """Sends what waits, as a hook would."""
    config = load_config()
    if not (connection := config["connections"].get(client)):
        raise click.ClickException(f"{client} is not connected. Use --install.")
    yield f"{client} is connected to {connection['url']} as {connection['agent_id']}."
    yield f"Approved folders: {', '.join(config['folders']) or 'none'}"
    yield from _if_switched_off(connection["places"])
    troubles = deliver(client, heartbeat=True)
    yield f"Captures that wait: {len(spool.waiting(client))}"
    if (log := folder_of(client) / "log").exists():
        yield from log.read_text("utf-8").splitlines()[-10:]
    if troubles:
        raise click.ClickException(troubles[-1])


def _if_switched_off(places: dict[str, str]) -> Iterator[str]:
    file = Path(places.get("hooks", ""))
    if file.is_file() and re.search(rb'"disableAllHooks"\s*:\s*true', file.read_bytes()):
        yield f"No hook will run while {file} sets disableAllHooks."


def _unrecorded(client: str) -> Connection:
    return Connection(
        url="",
        key="",
        tenant_id="",
        agent_id="",
        fleet=None,
        compact=True,
        wait_ms=0,
        places=places_of(client),
        created=[],
    )


def _reader(connection: Connection) -> tuple[str, ...]:
    return connection["url"], connection["tenant_id"], connection["agent_id"]


def _missing(places: dict[str, str]) -> list[str]:
    paths = [Path(p, skill_sync.MANIFEST) if r == "skills" else Path(p) for r, p in places.items()]
    return [str(each) for path in paths for each in (path, *path.parents) if not each.exists()]


def _collector(client: str) -> Path:
    return folder_of(client) / f"collector.{client}"


def _edited(
    client: str, connection: Connection, *, is_wanted: bool
) -> tuple[list[SettingsFile], list[str]]:
    places, created = connection["places"], connection["created"]
    files: list[SettingsFile]
    notes = []
    if "startup" in places:
        script = shlex.quote(str(_collector(client)))
        line = f"if [ -r {script} ]; then . {script}; fi"
        line = f"if test -r {script}; source {script}; end" if client == "fish" else line
        startup = ShellFile(places["startup"], created)
        startup.set_line(line if is_wanted else None)
        files = [startup]
    else:
        servers = (TomlFile if client == "codex" else JsonFile)(places["mcp"], created)
        if not servers.set_server([*PROGRAM, "mcp", f"--for={client}"] if is_wanted else None):
            notes.append(f"{servers.name} has its own MCP server named {SERVER}, which stays.")
        hooks = JsonFile(places["hooks"], created)
        wanted = hooks_of(client, connection["wait_ms"]) if is_wanted else {}
        hooks.set_hooks(wanted, version=1 if client == "cursor" else None)
        files = [servers, hooks]
    changed = [file for file in files if file.is_changed]
    for file in changed:
        file.check_writable()
    return changed, notes


def _save(files: list[SettingsFile]) -> list[str]:
    for file in files:
        file.save()
    return [f"Changed {file.name}" for file in files]


def _clear(client: str) -> Iterator[str]:
    if unsent := len(spool.waiting(client)):
        yield f"Captures that were never sent are dropped: {unsent}."
    for path in folder_of(client).iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path != delivering(client):
            path.unlink()
