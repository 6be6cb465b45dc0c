"""What no agent waits for: sending the spool, syncing skills, and the heartbeat."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import httpx
from fleetlore_client import __version__

from fleetlore_cli import skill_sync
from fleetlore_cli.hooks import sessions, spool
from fleetlore_cli.hooks.context import KEYSTONES
from fleetlore_cli.hooks.home import (
    Connection,
    are_approved,
    folder_of,
    load_config,
    locked,
    log,
    save_json,
)
from fleetlore_cli.remote import Refused, Server, headers_for
from fleetlore_cli.served_skills import approved_skills
from fleetlore_common.skills.files import UnusableSkill

# Any other refusal is of the key or the tenant, and may be put right.
_ABOUT_ONE_ITEM = (400, 409, 410, 413, 422)
_MOST_SERVER_ERRORS = 5


@contextmanager
def server_at(url: str, key: str) -> Iterator[Server]:
    with httpx.Client(headers=headers_for(key, None, None), timeout=20) as http:
        yield Server(http, url, as_json=False)


def delivering(client: str) -> Path:
    """The lock of the one process that may send."""
    return folder_of(client) / "delivery.lock"


def deliver(client: str, *, refresh: bool = False, heartbeat: bool = False) -> list[str]:
    """Gives what went wrong, which is also logged."""
    troubles = []
    with locked(delivering(client)):
        if not (connection := load_config()["connections"].get(client)):
            return []
        tasks = [*[_refresh] * refresh, *[_beat] * heartbeat]
        with server_at(connection["url"], connection["key"]) as server:
            for task in tasks:
                try:
                    task(server, client, connection)
                except (click.ClickException, UnusableSkill, OSError) as error:
                    troubles.append(str(error))
            try:
                _send_spool(server, client)
                (folder_of(client) / "tried").unlink(missing_ok=True)
                # What came meanwhile started no delivery of its own.
                _send_spool(server, client)
            except click.ClickException as error:
                troubles.append(str(error))
        sessions.forget_idle(client)
        for trouble in dict.fromkeys(troubles):
            log(client, trouble)
    return list(dict.fromkeys(troubles))


def _refresh(server: Server, client: str, connection: Connection) -> None:
    if folder := connection["places"].get("skills"):
        for change in skill_sync.sync(Path(folder), approved_skills(server, connection["fleet"])):
            log(client, f"Skill {change.folder}: {change.what}")
        save_json(folder_of(client) / KEYSTONES, server.ask("GET", "/keystones"))


def _beat(server: Server, client: str, connection: Connection) -> None:
    skills = None
    if folder := connection["places"].get("skills"):
        installed = skill_sync.installed_in(Path(folder))
        skills = {name: skill.content_hash for name, skill in installed.items()}
    about = {"client": client, "version": __version__, "host": socket.gethostname()}
    server.ask("POST", "/heartbeat", **about, skills=skills, fleet_id=connection["fleet"])


def _send_spool(server: Server, client: str) -> None:
    for path in spool.waiting(client):
        try:
            item: spool.Item = json.loads(path.read_bytes())
        except FileNotFoundError:
            continue
        except ValueError:
            log(client, "A damaged capture was dropped.")
        else:
            # Its folder may have been revoked while it waited.
            if are_approved(load_config(), item["folders"]):
                _send_or_drop(server, client, path, item)
        path.unlink(missing_ok=True)


def _send_or_drop(server: Server, client: str, path: Path, item: spool.Item) -> None:
    try:
        _send(server, f"{client}-{path.name}", item)
    except Refused as error:
        if error.code == "DUPLICATE_MEMORY":
            return
        if error.code is None or error.code == "REQUEST_IN_PROGRESS":
            raise
        if error.status == 500 and item.get("failures", 0) + 1 < _MOST_SERVER_ERRORS:
            save_json(path, {**item, "failures": item.get("failures", 0) + 1})
            raise
        if error.status not in (500, *_ABOUT_ONE_ITEM):
            raise
        log(client, f"A capture was dropped. {error}")


def _send(server: Server, name: str, item: spool.Item) -> None:
    if item["path"] == "/evolve/report":
        # A turn has its id, and a memory its key. An outcome whose reply was lost has its run.
        run = {"run_id": item["body"]["run_id"], "memory_type": "outcome"}
        if server.ask("GET", "/memories", **run)["items"]:
            return
    reply = server.send("POST", item["path"], json=item["body"], headers={"Idempotency-Key": name})
    if "json" not in reply.headers.get("Content-Type", ""):
        raise Refused("The reply was not Fleetlore's. Is a proxy in the way?", reply.status_code)


@click.command()
@click.argument("client")
@click.option("--refresh", is_flag=True)
@click.option("--heartbeat", is_flag=True)
def main(client: str, refresh: bool, heartbeat: bool) -> None:
    deliver(client, refresh=refresh, heartbeat=heartbeat)


if __name__ == "__main__":
    main()
