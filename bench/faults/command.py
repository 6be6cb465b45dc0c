"""Writes through a storm of faults, then checks that every promise has been kept."""

import os
import random
import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from threading import Event

import click

from bench.faults import checks
from bench.faults.hosts import Hosts
from bench.faults.schedule import Fault, deal, overlap
from bench.faults.sites import Deployed, Embedded, Site
from bench.faults.tenants import Tenant
from bench.faults.waiting import Stuck, wait_for
from bench.faults.writers import Pace, writing

_WOKEN_BY_A_FAULT = 3
_LONGEST_HEAD_START = 0.25


@click.command()
@click.option("--count", type=click.IntRange(min=1), help="Faults. One of each kind by default.")
@click.option("--seed", default=1, help="Decides their order and length.")
@click.option("--embedded", is_flag=True, help="Strike `fleetlore serve`, and not a deployment.")
@click.option("--hosts", is_flag=True, help="Give each part a host of its own. It takes root.")
@click.option(
    "--storm",
    default=200,
    type=click.IntRange(min=1),
    help="Faults after which every part must be seen to work.",
)
def faults(count: int | None, seed: int, storm: int, embedded: bool, hosts: bool) -> None:
    """Kills, stalls and cuts off a server's parts under writers, and checks what is left."""
    if embedded and hosts:
        raise click.UsageError("Choose one of --embedded and --hosts.")
    with ExitStack() as stack:
        site = Embedded(stack) if embedded else Hosts(stack) if hosts else Deployed(stack)
        dealt = deal(site.kinds, count or len(site.kinds), seed)
        try:
            site.await_recovery()
            tenants = [Tenant(site, name, seed) for name in ("north", "south")]
            with writing([writer for tenant in tenants for writer in tenant.writers]) as pace:
                struck = _endure(site, dealt, storm, pace, tenants)
        except Stuck as error:
            raise click.ClickException(f"{error}\n{site.last_words()}") from None
        for line in _figures(site, struck, tenants):
            click.echo(line)
        if broken := list(_broken_promises(site, tenants)):
            click.echo(site.last_words(), err=True)
            raise click.ClickException("\n- ".join(["These promises were broken:", *broken]))
    click.echo("Every promise was kept.")


def _endure(
    site: Site, dealt: list[Fault], storm: int, pace: Pace, tenants: list[Tenant]
) -> list[Fault]:
    """Returns those that struck: a first Ctrl-C deals no more, and goes on to the checks."""
    began, struck, enough = time.monotonic(), list[Fault](), Event()

    def strike(fault: Fault) -> None:
        pace.wake(_WOKEN_BY_A_FAULT)
        time.sleep(random.uniform(0, _LONGEST_HEAD_START))
        started = time.monotonic()
        site.inflict(fault, tenants[0].writers[0].doors)
        struck.append(fault)
        click.echo(f"{time.strftime('%T')} {fault}: over in {time.monotonic() - started:.0f} s")

    def have_enough(*_: object) -> None:
        enough.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, have_enough)
    while len(struck) < len(dealt) and not enough.is_set():
        overlap(dealt[len(struck) :][:storm], strike, enough)
        site.await_recovery()
        written = sum(len(tenant.ledger.written) for tenant in tenants)
        click.echo(
            f"Every part works after {len(struck):,} faults and {written:,} memories in "
            f"{time.monotonic() - began:,.0f} s, at a load of {os.getloadavg()[0]:.1f}."
        )
    have_enough()
    return struck


def _broken_promises(site: Site, tenants: list[Tenant]) -> Iterator[str]:
    yield from site.outages.broken_promises()
    with site.database() as database:
        with suppress(Stuck):
            seconds = wait_for("the jobs", lambda: not checks.owed_jobs(database), 0.5)
            click.echo(f"The last job ended {seconds:.0f} s after the last write.")
        yield from checks.of_jobs(database)
        for tenant in tenants:
            checks.enter(database, tenant.id)
            doors = {writer.name: writer.doors for writer in tenant.writers}
            broken = [
                *checks.of_replies(tenant.ledger),
                *checks.of_rows(database, tenant.ledger),
                *checks.of_search(doors, tenant.ledger),
                *(promise for admin in tenant.admin for promise in checks.of_chain(admin)),
            ]
            yield from (f"{tenant.id}: {promise}" for promise in broken)
    # An erasure that a fault cut short may be in the registry alone, until this applies it.
    for command in (["migrate"], ["doctor", "--only=data"]):
        if (done := site.run(*command)).returncode:
            yield f"`fleetlore {command[0]}` says: {done.stdout}{done.stderr}"


def _figures(site: Site, struck: list[Fault], tenants: list[Tenant]) -> Iterator[str]:
    ledgers = [tenant.ledger for tenant in tenants]
    written = sum(len(ledger.written) for ledger in ledgers)
    removed = sum(len(ledger.removed_at) for ledger in ledgers)
    erased = sum(len(ledger.erased) for ledger in ledgers)
    reads = sum((ledger.reads for ledger in ledgers), Counter[str]())
    retried = Counter(cause for ledger in ledgers for cause in ledger.retried)
    yield f"Faults: {dict(Counter(fault.kind.format('N') for fault in struck).most_common())}."
    yield f"{written:,} memories were acknowledged, {removed - erased} deleted and {erased} erased."
    yield f"Searches meanwhile: {dict(reads)}."
    yield f"{retried.total():,} requests were sent again: {dict(retried.most_common())}."
    yield f"Workers that exited before they had reached the broker: {site.restarts}."
    yield from site.outages.figures()
