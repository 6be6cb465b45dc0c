"""Records that an installation is alive. It is no change: nothing is audited or can be undone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core.actor import Actor
from core.digests import private_digest
from core.errors import Forbidden
from governance import access
from governance.models import Agent
from governance.screening import Screen, threats_in
from skills import selectors
from skills.models import Installation, SkillVersion

MAX_INSTALLATIONS = 50

Copies = Mapping[str, str | None]
"""By a skill's slug or its folder's name, the content hash of the copy on disk."""


class Drift(NamedTuple):
    out_of_date: list[str]
    missing: list[str]
    withdrawn: list[str]


def drift_between(copies: Copies, served: Mapping[str, str]) -> Drift:
    return Drift(
        out_of_date=sorted(
            name for name in served if copies.get(name, served[name]) != served[name]
        ),
        missing=sorted(served.keys() - copies.keys()),
        withdrawn=sorted(copies.keys() - served.keys()),
    )


def record_heartbeat(
    *,
    actor: Actor,
    client: str,
    version: str,
    host: str | None,
    skills: Copies | None,
    fleet_id: str | None,
) -> Drift:
    """Without `skills`, the installation's last report of them stands, and nothing is compared."""
    if actor.agent is None:
        raise Forbidden(
            "Name the agent that this is from, in agent_id, or use an agent's key.",
            code="MISSING_AGENT_ID",
        )
    if not actor.agent.registered:
        raise access.refusal(actor, access.Action.READ)
    access.require_unrestricted(actor)

    state: dict[str, Any] = {"last_seen_at": timezone.now()}
    drift = Drift([], [], [])
    if skills is not None:
        drift, report = _compare(actor, skills, fleet_id)
        state |= report
    fingerprint = private_digest("installation", client, host, actor.user_key)
    known = Installation.objects.filter(agent__agent_id=actor.agent_id, fingerprint=fingerprint)
    if not known.filter(client_version=version).update(**state):
        texts = {"client_name": client, "client_version": version, "host_name": host}
        texts = Screen("log").fields(texts)
        threats_in(texts)
        _save(actor, fingerprint, state | texts)
    return drift


def _compare(actor: Actor, copies: Copies, fleet_id: str | None) -> tuple[Drift, dict[str, Any]]:
    """The drift in the caller's own names, and the columns that keep its report."""
    columns = ("skill_id", "skill__doc_id", "skill__folder", "content_hash")
    served, ids = {}, {}
    for id, slug, folder, digest in selectors.installable(actor, fleet_id).values_list(*columns):
        name = folder if folder in copies and slug not in copies else slug
        served[name], ids[name] = digest, id

    kept: dict[str, str | None] = {
        str(ids[name]): served[name] for name in served if copies.get(name) == served[name]
    }
    others = [name for name in copies if name not in served or copies[name] != served[name]]
    # An undo may serve one of these again. A hash that no version has could be any text.
    versions = SkillVersion.objects.filter(
        Q(skill__doc_id__in=others) | Q(skill__folder__in=others)
    )
    hashes = set()
    for id, slug, folder, digest in versions.order_by("-created_at").values_list(*columns):
        ids.setdefault(slug if slug in copies else folder, id)
        hashes.add(digest)
    kept |= {str(ids[n]): copies[n] if copies[n] in hashes else None for n in others if n in ids}

    unknown = len(copies.keys() - ids.keys())
    report = {"skills": kept, "unknown_skills": unknown, "fleet_id": fleet_id}
    return drift_between(copies, served), report


@transaction.atomic
def _save(actor: Actor, fingerprint: str, fields: dict[str, Any]) -> None:
    agent = Agent.objects.select_for_update(no_key=True).filter(agent_id=actor.agent_id).first()
    if agent is None:
        raise Forbidden(f"Agent {actor.agent_id!r} was deleted.", code="AGENT_NOT_REGISTERED")
    agent.installations.update_or_create(
        fingerprint=fingerprint, defaults=fields | {"user_key": actor.user_key}
    )
    longest_silent = agent.installations.order_by("-last_seen_at")[MAX_INSTALLATIONS:]
    Installation.objects.filter(id__in=longest_silent.values("id")).delete()
