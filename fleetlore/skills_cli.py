"""`fleetlore skills`: a client of the API, which needs no database or data folder."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import httpx2

from core.errors import FleetloreError
from skills import sync as syncing
from skills.format.archive import from_folder, from_zip, to_zip
from skills.format.files import File

_PAGE = 1000


class Server:
    def __init__(self, client: httpx2.Client, url: str, key: str, agent_id: str | None) -> None:
        self._client = client
        self._base = url.strip().rstrip("/").removesuffix("/api/v1") + "/api/v1"
        self._headers = {"X-API-Key": key.strip()} | ({"X-Agent-ID": agent_id} if agent_id else {})

    def send(self, method: str, path: str, **parts: Any) -> httpx2.Response:
        try:
            reply = self._client.request(method, self._base + path, headers=self._headers, **parts)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise click.ClickException(
                f"{self._base} cannot be reached ({type(error).__name__})."
            ) from None
        if not reply.is_success:
            try:
                cause = reply.json()["error"]["message"]
            except (ValueError, KeyError, TypeError):
                cause = "Is this Fleetlore's address?"
            raise click.ClickException(f"{self._base} answered {reply.status_code}. {cause}")
        return reply

    def installable(self, fleet_id: str | None) -> Iterator[dict[str, Any]]:
        asked = {"fleet_id": fleet_id, "include_content": False, "limit": _PAGE}
        for offset in count(0, _PAGE):
            page = self.send("POST", "/skills/installable", json=asked | {"offset": offset}).json()
            yield from page
            if len(page) < _PAGE:
                return

    def zipped(self, doc_id: str, *, served_only: bool = False) -> bytes:
        path = f"/skills/{quote(doc_id)}/export"
        return self.send("GET", path, params={"served_only": served_only}).content

    def served_files(self, doc_id: str) -> list[File]:
        """A skill that is withdrawn during a sync must not give way to one that waits."""
        return from_zip(self.zipped(doc_id, served_only=True))[1]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (FleetloreError, OSError) as error:
        raise click.ClickException(str(error)) from None


def _connected(command: Any) -> Any:
    @click.option(
        "--url",
        default="http://127.0.0.1:8000",
        envvar="FLEETLORE_URL",
        show_envvar=True,
        help="The server.",
    )
    @click.option(
        "--key",
        required=True,
        envvar="FLEETLORE_API_KEY",
        show_envvar=True,
        help="An agent's or the tenant's.",
    )
    @click.option("--agent", help="With the tenant's key, the agent whose rights apply.")
    @functools.wraps(command)
    def connected(url: str, key: str, agent: str | None, **arguments: Any) -> None:
        with _explained(), httpx2.Client(timeout=120) as client:
            command(Server(client, url, key, agent), **arguments)

    return connected


@click.group()
def skills() -> None:
    """Move skills between a server and folders in the Agent Skills format."""


@skills.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--fleet", help="Only this fleet's skills, and those for every fleet.")
@_connected
def sync(server: Server, folder: Path, fleet: str | None) -> None:
    """Make DIR hold the approved skills. Files that this did not write are left alone."""
    approved = {
        skill["data"]["folder"]: syncing.Approved(
            skill["data"]["content_hash"], functools.partial(server.served_files, skill["doc_id"])
        )
        for skill in server.installable(fleet)
    }
    troubles = 0
    for change in syncing.sync(folder, approved):
        click.echo(f"{change.folder}: {change.what}", err=change.is_trouble)
        troubles += change.is_trouble
    click.echo(f"{len(approved) - troubles} of {len(approved)} approved skills are in {folder}.")
    if troubles:
        raise SystemExit(1)


@skills.command(name="import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--slug", help="In place of the name in its front matter.")
@click.option("--fleet", help="The fleet that it is for, if not the author's own.")
@click.option(
    "--visibility",
    type=click.Choice(["scope_agent", "scope_team", "scope_org"]),
    help="Who may read it. A new skill is its fleet's.",
)
@_connected
def import_(
    server: Server, path: Path, slug: str | None, fleet: str | None, visibility: str | None
) -> None:
    """Propose the skill in a folder or a zip."""
    folder = path.parent if path.name == "SKILL.md" else path
    data = (
        to_zip(folder.resolve().name, from_folder(folder)) if folder.is_dir() else path.read_bytes()
    )
    given = {"slug": slug, "fleet_id": fleet, "visibility": visibility}
    fields = {name: value for name, value in given.items() if value}
    skill = server.send(
        "POST", "/skills/import", data=fields, files={"file": ("skill.zip", data)}
    ).json()
    click.echo(
        f"{skill['doc_id']}: version {skill['data']['version']} is {skill['data']['status']}"
    )
    for finding in skill["data"]["scan"]["findings"]:
        click.echo("  {severity}, {locator}: {message}".format(**finding))
    if skill["data"]["status"] == "quarantined":
        raise SystemExit(1)


@skills.command()
@click.argument("slug")
@click.argument("path", type=click.Path(path_type=Path))
@_connected
def export(server: Server, slug: str, path: Path) -> None:
    """Save a skill as a new folder or, if PATH ends in .zip, as a new zip."""
    if path.exists():
        raise click.ClickException(f"{path} exists already.")
    data = server.zipped(slug)
    if path.suffix == ".zip":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return
    for file in from_zip(data)[1]:
        target = path / file.path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.data)
        target.chmod(0o755 if file.executable else 0o644)
