from typing import NamedTuple

from console.rights import Right


class Item(NamedTuple):
    page: str
    title: str
    icon: str
    right: Right = Right.SEE


IN_A_TENANT = {
    "": [
        Item("overview", "Overview", "monitoring"),
        Item("digest", "Digest", "newspaper"),
        Item("usage", "Usage", "bar_chart", Right.OVERSEE),
    ],
    "Memory": [
        Item("memories", "Memories", "database"),
        Item("gaps", "Gaps", "help", Right.OVERSEE),
        Item("sources", "Sources", "description"),
        Item("health", "Health", "health_and_safety"),
        Item("entities", "Entities", "hub"),
        Item("sessions", "Sessions", "forum"),
        Item("users", "End users", "account_circle", Right.OVERSEE),
        Item("search_as", "Search as an agent", "person_search", Right.OVERSEE),
        Item("agents", "Agents and fleets", "smart_toy"),
    ],
    "Review": [
        Item("skills", "Skills inbox", "inbox"),
        Item("queue", "Review queue", "flag"),
        Item("conflicts", "Conflicts", "balance"),
        Item("upkeep", "Clean-ups", "mop", Right.OVERSEE),
    ],
    "Governance": [
        Item("redaction", "Policies", "policy", Right.OVERSEE),
        Item("changes", "Changes", "history"),
        Item("erasures", "Erasure", "delete_forever", Right.OVERSEE),
        Item("audit", "Audit", "receipt_long", Right.OVERSEE),
        Item("webhooks", "Webhooks", "webhook", Right.OVERSEE),
        Item("tenant_keys", "Tenant keys", "key", Right.OVERSEE),
        Item("people", "People", "group", Right.OVERSEE),
    ],
}
FOR_OPERATORS = [
    Item("tenants", "Tenants", "apartment"),
    Item("plans", "Plans", "speed"),
    Item("operators", "Operators", "shield_person"),
    Item("accounts", "Accounts", "manage_accounts"),
    Item("sign_up", "Sign-up and mail", "mail"),
    Item("server_log", "Server log", "list_alt"),
]
GUIDES = {
    "overview": "console",
    "digest": "insights",
    "usage": "tenants",
    "memories": "memories",
    "gaps": "console",
    "sources": "ingest",
    "health": "insights",
    "entities": "entities",
    "sessions": "causes",
    "users": "users",
    "search_as": "search",
    "agents": "access",
    "skills": "skills",
    "queue": "governance",
    "conflicts": "upkeep",
    "upkeep": "upkeep",
    "redaction": "redaction",
    "changes": "changes",
    "erasures": "erasure",
    "audit": "audit",
    "webhooks": "webhooks",
    "tenant_keys": "access",
    "people": "accounts",
    "tenants": "tenants",
    "plans": "tenants",
    "operators": "accounts",
    "accounts": "accounts",
    "sign_up": "accounts",
    "server_log": "accounts",
    # Pages whose subject is not that of the item which they lie under.
    "agent_record": "trust",
    "agent_trust": "trust",
    "causes": "causes",
    "consent": "oauth",
    "factory": "skills",
    "keystones": "governance",
    "limits": "tenants",
    "models": "models",
    "retention": "governance",
    "reveal": "vault",
    "rollback": "changes",
    "safety": "governance",
    "trust": "trust",
    "truth": "upkeep",
}
"""The manual's page for a page of the console, or else for the item that it lies under."""

POLICIES = {
    "redaction": "Redaction",
    "safety": "Suspect writes",
    "trust": "Trust",
    "keystones": "Keystones",
    "retention": "Retention",
    "truth": "Upkeep",
    "factory": "Skills factory",
    "models": "Models",
    "limits": "Limits",
}
