import os
import tempfile

import click
import django

with tempfile.TemporaryDirectory() as unused_folder:
    # Some measurements call the product in this process, and must never reach a real deployment.
    os.environ.update(
        DJANGO_SETTINGS_MODULE="fleetlore.settings",
        FLEETLORE_DATA_DIR=unused_folder,
        DATABASE_URL="",
        CELERY_BROKER_URL="",
    )
    django.setup()

    from bench.abstain import abstain
    from bench.chats import chats
    from bench.console import console
    from bench.contention import contention
    from bench.contradictions import contradictions
    from bench.entities import entities
    from bench.erasure import erasure
    from bench.export import export
    from bench.faults.command import faults
    from bench.faults.failover import failover
    from bench.fit import fit
    from bench.forge import forge
    from bench.growth import growth
    from bench.hooks import hooks
    from bench.ingest import ingest
    from bench.limits import limits
    from bench.mem0_peer import mem0
    from bench.names import names
    from bench.poisoning import poisoning
    from bench.quality import quality
    from bench.recall import recall
    from bench.recovery import recovery
    from bench.redaction import redaction
    from bench.redaction_secrets import redaction_secrets
    from bench.redaction_texts import redaction_texts
    from bench.scale import scale
    from bench.settling import settling
    from bench.speed import speed
    from bench.upkeep import truths, upkeep
    from bench.why import why
    from bench.why_weights import why_weights

    commands = [quality, chats, speed, why, why_weights, forge, console, recall]
    commands += [
        abstain,
        fit,
        redaction,
        poisoning,
        entities,
        contradictions,
        upkeep,
        truths,
        erasure,
    ]
    commands += [recovery, export, scale, faults, failover, contention, limits, names]
    commands += [redaction_secrets, redaction_texts, ingest, hooks, mem0, settling, growth]
    click.Group(commands=commands, help="docs/benchmarks.md has the methods.")(
        prog_name="./run bench"
    )
