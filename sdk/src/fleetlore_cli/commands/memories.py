"""`fleetlore write`, `search` and `whoami`."""

import sys
from datetime import datetime

import click

from fleetlore_cli.remote import Server, connected

_SHOWN = 200

visibility_option = click.option(
    "--visibility",
    type=click.Choice(["scope_agent", "scope_team", "scope_org"]),
    help="Who may read it: its author, its fleet (the default) or the whole tenant.",
)


@click.command()
@click.argument("text")
@click.option("--type", "memory_type", help="Such as fact or decision. It is guessed if left out.")
@click.option("--fleet", "fleet_id", help="The fleet, if not the author's home.")
@click.option("--workspace", help="The project that it belongs to.")
@click.option(
    "--replaces", "supersedes_id", metavar="ID", help="The memory that it makes outdated."
)
@visibility_option
@click.option("--quiet", "-q", "only", flag_value="id", help="Print only the memory's id.")
@connected()
def write(server: Server, text: str, only: str | None, **fields: str | None) -> None:
    """Write a memory. With - as TEXT, read it from standard input."""
    content = sys.stdin.buffer.read().decode("utf-8-sig") if text == "-" else text
    memory = server.ask("POST", "/memories", content=content, **fields)
    server.show(memory, "id memory_type visibility title", only=only)


@click.command()
@click.argument("query")
@click.option("--top-k", "-k", type=int, help="How many hits.")
@click.option("--fleet", "fleets", multiple=True, help="Only this fleet's. It may be repeated.")
@click.option("--type", "memory_type_filter", help="Only this type.")
@click.option("--valid-at", metavar="TIME", help="Find what was true at this time.")
@click.option("--min-relevance", type=float, help="With 0, even unrelated memories are shown.")
@connected()
def search(server: Server, query: str, fleets: tuple[str, ...], **fields: object) -> None:
    """Find memories by meaning and by keyword, best first."""
    if fields["valid_at"] is None:
        fields["reference_datetime"] = datetime.now().astimezone().isoformat()
    found = server.ask("POST", "/search", query=query, fleet_ids=fleets or None, **fields)
    for warning in found["warnings"] or []:
        click.echo(warning["message"], err=True)
    for hit in [] if server.as_json else found["items"]:
        hit["content"] = hit["content"][:_SHOWN] + "…" * (len(hit["content"]) > _SHOWN)
        if later := hit["perhaps_replaced_at"]:
            hit["content"] += f" (of {hit['said_at'][:10]}, perhaps replaced on {later[:10]})"
        if hit["weak"]:
            lacking = " or ".join(hit["lacks"])
            hit["content"] += f" (weak: no mention of {lacking})" if lacking else " (weak)"
        if hit["copies"] > 1:
            hit["content"] += f" (said {hit['copies']} times)"
    if_empty = "" if found["warnings"] else "No memories match."
    server.show(found["items"], "id score agent_id content", if_empty=if_empty)


@click.command()
@connected()
def whoami(server: Server) -> None:
    """Show what the server takes the key to be."""
    server.show(server.ask("GET", "/whoami"), "auth_mode tenant_id agent_id fleet_id trust_level")
