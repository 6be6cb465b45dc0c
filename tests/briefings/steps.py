from tests.api import ok
from tests.skills.steps import report

TOPICS = ["lunch", "parking", "badges", "printers", "backups", "invoices", "holidays", "laptops"]


def teach(author, count=6, of="rule"):
    return author.write_all(
        [f"The {of} on {topic} is in the handbook." for topic in TOPICS[:count]]
    )


def vouch(witnesses, ids, outcome_type="success"):
    """Each reports on two of the memories."""
    return [
        report(witness, outcome_type, related_ids=ids[2 * n : 2 * n + 2])
        for n, witness in enumerate(witnesses)
    ]


def record(acme, agent_id="alice"):
    return ok(acme.get(f"/agents/{agent_id}/record"))


def proposed(acme, agent_id="alice"):
    return (record(acme, agent_id)["proposal"] or {}).get("trust_level")
