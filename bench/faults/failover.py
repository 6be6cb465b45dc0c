"""What a failover loses of the changes that a standby has not received."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import NamedTuple

import click
import httpx

from bench.faults import processes
from bench.faults.hosts import Hosts
from bench.faults.tenants import Tenant

_CUT_SECONDS = 10


class Change(NamedTuple):
    make: Callable[[], httpx.Response]
    holds: Callable[[], bool]


@click.command()
@click.option("--synchronous", is_flag=True, help="Commits wait for the standby.")
def failover(synchronous: bool) -> None:
    """Cuts a standby off, makes changes, kills the primary, and sees which of them still hold."""
    with ExitStack() as stack:
        site = Hosts(stack, synchronous=synchronous)
        site.await_recovery()
        tenant = Tenant(site, "north", seed=1)
        changes = dict(_changes(site, tenant))
        site.pair.await_streaming()
        acknowledged = _make_and_fail_over(site, changes)
        for name, change in changes.items():
            told = "acknowledged" if name in acknowledged else "not acknowledged"
            click.echo(f"{name}: {told}, and {'holds' if change.holds() else 'does not hold'}.")
        for number, admin in enumerate(tenant.admin, 1):
            verdict = admin.get("/audit-log/verify").json()
            click.echo(f"The audit log on web {number}: {verdict['first_broken'] or 'valid'}.")
        if (migrated := site.run("migrate")).returncode:
            raise click.ClickException(f"`fleetlore migrate` failed:\n{migrated.stderr}")
        holding = [name for name, change in changes.items() if change.holds()]
        click.echo(f"After `fleetlore migrate`, these hold: {holding or 'none'}.")
        _go_on_writing(tenant)


def _changes(site: Hosts, tenant: Tenant) -> Iterator[tuple[str, Change]]:
    admin, agent = tenant.admin[0], tenant.writers[1].doors[0]

    def write(text: str) -> httpx.Response:
        return agent.post("/memories", json={"content": text})

    def is_found(text: str) -> bool:
        replies = [door.post("/search", json={"query": text}) for door in tenant.writers[1].doors]
        hits = [hit for reply in replies for hit in reply.raise_for_status().json()["items"]]
        return any(hit["content"] == text for hit in hits)

    new, wrong, secret = "Backups run at two.", "Invoices are due on Sunday.", "The safe is empty."
    yield "A write", Change(lambda: write(new), lambda: is_found(new))

    path = f"/memories/{write(wrong).raise_for_status().json()['id']}"
    yield "A deletion", Change(lambda: agent.delete(path), lambda: not is_found(wrong))

    erasure = {"selector": {"memory_ids": [write(secret).raise_for_status().json()["id"]]}}
    erasure["digest"] = admin.post("/erasures/preview", json=erasure).json()["digest"]
    yield (
        "An erasure",
        Change(lambda: admin.post("/erasures", json=erasure), lambda: not is_found(secret)),
    )

    key = tenant.provision("mallory")
    holder = site.client(site.origins[1], key["raw_key"])
    yield (
        "A key's revocation",
        Change(
            lambda: admin.delete(f"/admin/agent-keys/{key['id']}"),
            lambda: holder.get("/whoami").status_code == 401,
        ),
    )


def _make_and_fail_over(site: Hosts, changes: dict[str, Change]) -> set[str]:
    old, new = site.pair.primary, site.pair.standby
    with ThreadPoolExecutor(len(changes)) as threads, site.network.cut([old.host], [new.host]):
        replies = {name: threads.submit(change.make) for name, change in changes.items()}
        began = time.monotonic()
        wait(replies.values(), _CUT_SECONDS)
        click.echo(f"The primary dies {time.monotonic() - began:.1f} s after it lost its standby.")
        processes.kill_family(old.server)
        acknowledged = {name for name, reply in replies.items() if reply.result().is_success}
        site.promote()
    site.pair.rebuild_standby()
    site.await_recovery()
    return acknowledged


def _go_on_writing(tenant: Tenant) -> None:
    """A web process may remember more than its database now has."""
    writer, ledger = tenant.writers[0], tenant.ledger
    for _ in range(10):
        writer.write()
    writer.finish()
    if ledger.not_found_at_once or ledger.wrong_replies:
        raise click.ClickException(f"Later writes went wrong: {ledger}")
    click.echo(f"The other web host finds each of {len(ledger.written)} later writes.")
