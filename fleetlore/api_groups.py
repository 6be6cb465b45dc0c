"""How the API's docs group the routes: the few that most people need, then by task."""

import re
from typing import NamedTuple


class Group(NamedTuple):
    name: str
    purpose: str
    page: str
    """The manual's, for more."""
    routes: str
    """A pattern for "METHOD /path", less the API's prefix."""


START = Group(
    "Start here",
    "Most programs need only these.",
    "concepts",
    r"POST /(memories|search|recall|memory/turn-finalized|memory/trace|evolve/report)$"
    r"|GET /(whoami|users/.*/profile)$|(PATCH|DELETE) /memories/\{memory_id}$",
)
FOR_OTHER_CLIENTS = Group(
    "For other products' clients",
    "These follow the APIs of other memory servers, for clients that were written for them. "
    "Each says what a new program should call instead.",
    "concepts",
    r"\w+ /(compact/|crystallize|readjudicate|stats|memory/(search|recall|execute))"
    r"|POST /skills/installable",
)


def _under(name: str, purpose: str, page: str, paths: str) -> Group:
    return Group(name, purpose, page, rf"\w+ /({paths})(/|$)")


_BY_TASK = [
    _under("Memories", "List, count and change memories.", "memories", "memories"),
    _under("End users", "The people whom agents serve.", "users", "users"),
    _under("Documents", "JSON objects with names.", "memories", "documents|collections"),
    _under("Files", "Turn files and pages into memories.", "ingest", "ingest|sources"),
    _under(
        "Sessions and links", "Conversations, and what caused what.", "causes", "memory|interview"
    ),
    _under("Entities", "What memories are about.", "entities", "entities|graph|relations"),
    _under("Changed facts", "Keep memory true.", "upkeep", "conflicts|rulings|claims|upkeep"),
    _under(
        "Skills", "Propose, approve and fetch skills.", "skills", "skills(?!/webhook)|skills-inbox"
    ),
    _under(
        "Reports",
        "What was learned, and what needs tidying.",
        "insights",
        "digests|insights|health/memories",
    ),
    _under(
        "Undo",
        "See changes, and take them back.",
        "changes",
        "changes|rollbacks|agents/.*/rollback",
    ),
    _under(
        "Agents and keys",
        "Who may do what.",
        "access",
        "agents|fleets|heartbeat|trust-proposals|admin/(agent|tenant)-keys",
    ),
    _under(
        "Policies",
        "A tenant's settings, rules and review queue.",
        "governance",
        "settings|keystones|review-queue|redaction|llm",
    ),
    _under("Erasure", "Destroy data for good.", "erasure", "erasures|legal-hold"),
    _under("Audit", "Who did what, and who read what.", "audit", "audit-log|recall-log"),
    _under("Export and import", "Move memories in and out.", "export", "export|import"),
    _under("Webhooks", "Be told what waits for a person.", "webhooks", "webhooks|skills/webhook"),
    _under(
        "Server",
        "Tenants, plans, usage and background work.",
        "tenants",
        "admin/(tenants|plans)|usage|jobs|health|version",
    ),
]
GROUPS = [START, *_BY_TASK, FOR_OTHER_CLIENTS]
TAGS = [
    {
        "name": group.name,
        "description": group.purpose,
        "externalDocs": {"description": "Manual", "url": f"/docs/{group.page}/"},
    }
    for group in GROUPS
]


def group_of(method: str, path: str) -> Group:
    route = f"{method} {path.removeprefix('/api/v1')}"
    for group in (START, FOR_OTHER_CLIENTS, *_BY_TASK):
        if re.match(group.routes, route):
            return group
    raise LookupError(f"{route} is in no group. Add it to one in {__name__}.")
