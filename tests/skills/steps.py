"""What tests of the skills factory do again and again."""

import io
import zipfile

from tests.api import ok

BODY = "# Rotate\n\n1. Renew the certificate.\n2. Reload the proxy.\n"

# Three agents' own words for how they solved one problem.
SOLUTIONS = [
    (
        "Checkout pods crash with OOMKilled when the JVM heap exceeds the container memory limit.",
        "Set MaxRAMPercentage=70 on the checkout deployment, then restart the pods with kubectl.",
        "The checkout pods stopped being OOMKilled.",
    ),
    (
        "OOMKilled on the checkout pods: the JVM heap is larger than the container's memory limit.",
        "Add MaxRAMPercentage=70 to the checkout deployment and do a kubectl rollout restart.",
        "No more out-of-memory crashes in checkout.",
    ),
    (
        "Checkout's JVM takes more heap than its container memory limit, so pods get OOMKilled.",
        "Patched the checkout deployment with MaxRAMPercentage=70 and restarted its pods.",
        "Checkout is stable again after capping the heap.",
    ),
]


def propose(api, slug="rotate-certs", *, document=None, **fields):
    data = {"name": "Rotate certificates", "slug": slug, "domain": "ops", "kind": "create"}
    data |= {
        "description": "Renews an expiring TLS certificate.",
        "source": "agent",
        "content": BODY,
    }
    body = {"collection": "skills", "doc_id": slug, "data": data | fields}
    return api.post("/documents", json=body | (document or {}))


def proposed(api, slug="rotate-certs", **fields):
    return ok(propose(api, slug, **fields))["data"]


def act(api, action, slug="rotate-certs", **body):
    return api.post(f"/skills-inbox/{slug}/{action}", json=body)


def approved(reviewer, author, slug="rotate-certs", **fields):
    data = proposed(author, slug, **fields)
    ok(act(reviewer, "approve", slug))
    return data


def inbox(api, **params):
    return ok(api.get("/skills-inbox", params={"include_content": True} | params))["items"]


def installable(api, **fields):
    return {s["doc_id"]: s["data"] for s in ok(api.post("/skills/installable", json=fields))}


def statuses(reviewer, slug="rotate-certs"):
    """Oldest first."""
    return [card["status"] for card in ok(reviewer.get(f"/skills/{slug}/versions"))][::-1]


def report(api, outcome_type, outcome="It is done.", **fields):
    body = {"outcome": outcome, "outcome_type": outcome_type} | fields
    return ok(api.post("/evolve/report", json=body))


def solve(agents, outcome_type="success", solutions=SOLUTIONS, **fields):
    """Each agent writes down its solution and reports on it. Returns their memories."""
    written = []
    for agent, (*notes, outcome) in zip(agents, solutions, strict=False):
        memories = [agent.write(note, **fields) for note in notes]
        report(agent, outcome_type, outcome, related_ids=[memory["id"] for memory in memories])
        written += memories
    return written


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def upload(api, data, **fields):
    return api.post("/skills/import", files={"file": ("skill.zip", data)}, data=fields)
