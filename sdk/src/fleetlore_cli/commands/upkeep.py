"""`fleetlore crystallize`, `dream` and `readjudicate`."""

import time

import click

from fleetlore_cli.remote import Server, connected

_POLL_SECONDS = 0.3


def _command(kind: str, summary: str, columns: str) -> click.Command:
    @click.command(kind, help=summary)
    @click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
    @click.option("--fleet", help="Only this fleet's memories.")
    @connected()
    def command(server: Server, dry_run: bool, fleet: str | None) -> None:
        run = server.ask("POST", "/upkeep/runs", kind=kind, dry_run=dry_run, fleet_id=fleet)
        click.echo(f"Run {run['id']} has begun. It goes on if you stop waiting.", err=True)
        while run["status"] == "running":
            time.sleep(_POLL_SECONDS)
            run = server.ask("GET", "/upkeep/runs/{}", run["id"])
        rows = [change | {"archived": len(change["archived_ids"])} for change in run["changes"]]
        server.show(run if server.as_json else rows, columns, if_empty="Nothing needs to change.")
        if run["error"]:
            raise click.ClickException(run["error"])

    return command


crystallize = _command("crystallize", "Merge true duplicates.", "memory_id archived reason")
dream = _command(
    "dream", "Sum up related episodes as lasting memories.", "memory_id archived reason"
)
readjudicate = _command(
    "readjudicate",
    "Judge every claim's evidence again, by today's rules.",
    "memory_id old_status new_status reason",
)
