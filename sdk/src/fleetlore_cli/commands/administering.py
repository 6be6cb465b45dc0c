"""`fleetlore tenants`, `agents` and `keys`."""

from uuid import UUID

import click

from fleetlore_cli.remote import Refused, Server, connected

_TENANT = "tenant_id plan created_at suspended_at delete_after"
_AGENT = "agent_id fleet_id trust_level display_name"
_ISSUED = "id agent_id expires_at raw_key"
_TRUST = click.IntRange(0, 3)
_TRUST_HELP = "0: nothing. 1: read and write in its fleet. 2: also read other fleets. 3: also edit."
key_only = click.option("--quiet", "-q", "only", flag_value="raw_key", help="Print only the key.")

as_operator = connected("ADMIN_API_KEY")


@click.group()
def tenants() -> None:
    """Manage tenants, with the operator's key."""


@tenants.command("list")
@as_operator
def list_tenants(server: Server) -> None:
    """List every tenant."""
    server.show(server.ask("GET", "/admin/tenants"), _TENANT)


@tenants.command()
@click.argument("name")
@key_only
@as_operator
def create(server: Server, name: str, only: str | None) -> None:
    """Create a tenant, and print its first key. That is shown only once."""
    server.show(
        server.ask("POST", "/admin/tenants", tenant_id=name), "tenant_id raw_key", only=only
    )


@tenants.command()
@click.argument("name")
@as_operator
def suspend(server: Server, name: str) -> None:
    """Refuse all of a tenant's keys. Its data stays."""
    server.show(server.ask("POST", "/admin/tenants/{}/suspend", name), _TENANT)


@tenants.command()
@click.argument("name")
@as_operator
def resume(server: Server, name: str) -> None:
    """Accept a tenant's keys again."""
    server.show(server.ask("POST", "/admin/tenants/{}/resume", name), _TENANT)


@tenants.command("delete")
@click.argument("name")
@click.option(
    "--grace-days",
    type=int,
    show_default="7",
    help="For how long `undelete` can cancel it. With 0, its data is destroyed at once.",
)
@as_operator
def delete_tenant(server: Server, name: str, grace_days: int | None) -> None:
    """Refuse all of a tenant's keys now, and destroy its data after a grace period."""
    query = "" if grace_days is None else f"?grace_days={grace_days}"
    server.show(server.ask("DELETE", "/admin/tenants/{}" + query, name), _TENANT)


@tenants.command()
@click.argument("name")
@as_operator
def undelete(server: Server, name: str) -> None:
    """Cancel a tenant's deletion, within its grace period."""
    server.show(server.ask("POST", "/admin/tenants/{}/undelete", name), _TENANT)


@click.group()
def agents() -> None:
    """Manage a tenant's agents, with its key."""


@agents.command("list")
@click.option("--fleet", help="Only this fleet's.")
@connected()
def list_agents(server: Server, fleet: str | None) -> None:
    """List the agents."""
    server.show(server.ask("GET", "/agents", fleet_id=fleet), _AGENT)


@agents.command("create")
@click.argument("name")
@click.option("--fleet", help="Its home fleet.")
@click.option("--trust", type=_TRUST, default=1, help=_TRUST_HELP)
@key_only
@connected()
def create_agent(
    server: Server, name: str, fleet: str | None, trust: int, only: str | None
) -> None:
    """Create an agent, and print its key. That is shown only once."""
    if any(agent["agent_id"] == name for agent in server.ask("GET", "/agents")):
        raise click.ClickException("This agent exists. For another key, use `keys issue --for`.")
    rights = {"initial_fleet": fleet, "initial_trust": trust}
    issued = server.ask("POST", "/admin/agent-keys/provision", agent_id=name, **rights)
    server.show(issued, "agent_id fleet_id trust_level raw_key", only=only)


@agents.command()
@click.argument("name")
@click.option("--fleet", help="Its new home fleet.")
@click.option("--trust", type=_TRUST, help=_TRUST_HELP)
@connected()
def update(server: Server, name: str, fleet: str | None, trust: int | None) -> None:
    """Change an agent's trust or home fleet."""
    if trust is None and fleet is None:
        raise click.UsageError("Give --trust or --fleet.")
    if trust is None:
        trust = server.ask("GET", "/agents/{}", name)["trust_level"]
    changed = server.ask("PATCH", "/agents/{}/trust", name, trust_level=trust, fleet_id=fleet)
    server.show(changed, _AGENT)


@agents.command()
@click.argument("name")
@connected()
def delete(server: Server, name: str) -> None:
    """Delete an agent and revoke its keys. What it wrote stays."""
    server.ask("DELETE", "/agents/{}", name)
    server.show({"deleted": name}, "deleted")


@click.group()
def keys() -> None:
    """Manage a tenant's keys, and its agents'."""


@keys.command("list")
@connected()
def list_keys(server: Server) -> None:
    """List the keys, also the revoked and expired ones."""
    found = server.ask("GET", "/admin/tenant-keys") + server.ask("GET", "/admin/agent-keys")
    server.show(found, "id key_prefix agent_id read_only expires_at revoked_at label")


@keys.command()
@click.option("--for", "holder", metavar="AGENT", help="The agent that will hold it.")
@click.option("--for-tenant", is_flag=True, help="A key that administers the tenant.")
@click.option("--label", help="A note on the key, such as where it is kept.")
@click.option(
    "--expires",
    "expires_at",
    metavar="TIME",
    help="When it stops working, as in 2027-01-31T09:00Z.",
)
@click.option("--read-only", is_flag=True, help="It can search and read, and change nothing.")
@key_only
@connected()
def issue(
    server: Server, holder: str | None, for_tenant: bool, only: str | None, **terms: object
) -> None:
    """Issue a key. It is shown only once."""
    if (holder is not None) == for_tenant:
        raise click.UsageError("Give either --for AGENT or --for-tenant.")
    if holder is not None:
        # Or a misspelt name would become a new agent.
        server.ask("GET", "/agents/{}", holder)
    path = "/admin/tenant-keys" if for_tenant else "/admin/agent-keys/provision"
    server.show(server.ask("POST", path, agent_id=holder, **terms), _ISSUED, only=only)


@keys.command()
@click.argument("key_id", type=click.UUID)
@click.option("--grace", default=0, help="Seconds for which the old key goes on working.")
@key_only
@connected()
def rotate(server: Server, key_id: UUID, grace: int, only: str | None) -> None:
    """Replace a key with a new one for the same holder."""
    issued = _of_either_kind(server, "POST", f"{key_id}/rotate", grace_seconds=grace)
    server.show(issued, _ISSUED, only=only)


@keys.command()
@click.argument("key_id", type=click.UUID)
@connected()
def revoke(server: Server, key_id: UUID) -> None:
    """Revoke a key, at once and for good."""
    _of_either_kind(server, "DELETE", str(key_id))
    server.show({"revoked": str(key_id)}, "revoked")


def _of_either_kind(server: Server, method: str, path: str, **fields: int) -> object:
    try:
        return server.ask(method, f"/admin/agent-keys/{path}", **fields)
    except Refused as refusal:
        if refusal.status != 404:
            raise
    return server.ask(method, f"/admin/tenant-keys/{path}", **fields)
