"""`fleetlore skills`."""

from pathlib import Path

import click

from fleetlore_cli import skill_sync
from fleetlore_cli.commands.memories import visibility_option
from fleetlore_cli.remote import Server, connected
from fleetlore_cli.served_skills import approved_skills, zipped
from fleetlore_common.skills.archive import from_folder, from_zip, to_zip


@click.group()
def skills() -> None:
    """Move skills between a server and folders in the Agent Skills format."""


@skills.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--fleet", help="Only this fleet's skills, and those for every fleet.")
@connected(has_json=False)
def sync(server: Server, folder: Path, fleet: str | None) -> None:
    """Make DIR hold the approved skills. Files that this did not write are left alone."""
    approved = approved_skills(server, fleet)
    troubles = 0
    for change in skill_sync.sync(folder, approved):
        click.echo(f"{change.folder}: {change.what}", err=change.is_trouble)
        troubles += change.is_trouble
    click.echo(f"{len(approved) - troubles} of {len(approved)} approved skills are in {folder}.")
    if troubles:
        raise SystemExit(1)


@skills.command(name="import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--slug", help="In place of the name in its front matter.")
@click.option("--fleet", help="The fleet that it is for, if not the author's own.")
@visibility_option
@connected(has_json=False)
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
@connected(has_json=False)
def export(server: Server, slug: str, path: Path) -> None:
    """Save a skill as a new folder or, if PATH ends in .zip, as a new zip."""
    if path.exists():
        raise click.ClickException(f"{path} exists already.")
    data = zipped(server, slug)
    if path.suffix == ".zip":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return
    for file in from_zip(data)[1]:
        target = path / file.path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.data)
        target.chmod(0o755 if file.executable else 0o644)
