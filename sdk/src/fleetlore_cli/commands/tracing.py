"""`fleetlore trace`."""

from typing import Any

import click

from fleetlore_cli.remote import Server, connected, printable

_SHOWN = 300
_CLOSEST = 3
_ORIGINS = {"heuristic": "guessed", "model": "judged by an LLM"}


@click.command()
@click.argument("question", required=False)
@click.option(
    "--from", "anchors", multiple=True, metavar="ID", help="A memory to start at, or several."
)
@click.option(
    "--direction",
    type=click.Choice(["causes", "effects", "both"]),
    help="Taken from the question if left out, or else both.",
)
@click.option("--depth", "max_depth", type=int, help="How many links a chain may have.")
@connected()
def trace(server: Server, question: str | None, anchors: tuple[str, ...], **fields: object) -> None:
    """Show what led to something, or what came of it."""
    if (question is None) == (not anchors):
        raise click.UsageError("Give either QUESTION or --from.")
    answer = server.ask("POST", "/memory/trace", query=question, anchor_ids=anchors, **fields)
    if server.as_json:
        server.show(answer, "")
        return
    for warning in answer["warnings"]:
        if warning["code"] != "NO_CHAIN":
            click.echo(printable(warning["message"]), err=True)
    for chain in answer["chains"]:
        _show_chain(chain)
    if grounding := answer["chains"] and answer["grounding"]:
        click.echo(printable(f"Grounding: {grounding['level']}. {grounding['reason']}"))
        return
    click.echo("No chain is known.")
    if question and answer["anchors"]:
        click.echo("\nThe closest memories:")
        for bead in answer["anchors"][:_CLOSEST]:
            _show_bead(bead)


def _show_chain(chain: dict[str, Any]) -> None:
    click.echo(f"{printable(chain['direction']).capitalize()} (score {chain['score']:.2f})")
    _show_bead(chain["beads"][0])
    for link, bead in zip(chain["edges"], chain["beads"][1:], strict=True):
        # A walk may run against a link, which still reads from its source to its target.
        arrow = "↓" if link["target_id"] == bead["id"] else "↑"
        origin = _ORIGINS.get(link["origin"])
        mark = f" ({origin}, {link['confidence']:.2f})" if origin else ""
        reason = f": {link['reason']}" if link["reason"] else ""
        click.echo("    " + printable(f"{arrow} {link['relation']}{mark}{reason}"))
        _show_bead(bead)
    click.echo()


def _show_bead(bead: dict[str, Any]) -> None:
    status = "" if bead["status"] == "active" else f" ({bead['status']})"
    text = bead["content"][:_SHOWN] + "…" * (len(bead["content"]) > _SHOWN)
    click.echo("  " + printable(f"{bead['type']}{status}: {text}"))
    click.echo("    " + printable(f"{bead['occurred_at'][:10]}, {bead['agent_id']}, {bead['id']}"))
