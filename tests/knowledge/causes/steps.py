import itertools

from tests.api import ok

_numbers = itertools.count()

STORY = [
    "The vendor raised its minimum TLS version to 1.3.",
    "The legacy gateway client fails every handshake because the vendor raised the TLS minimum.",
    "We decided to adopt httpx, since handshakes keep failing in the gateway client.",
]


def turn(api, text, session="s1", turn_id=None, **fields):
    body = {"session_id": session, "turn_id": turn_id or f"t{next(_numbers)}"}
    body["turns"] = [{"role": "user", "content": text}, {"role": "assistant", "content": "Noted."}]
    return api.post("/memory/turn-finalized", json=body | fields)


def tell(api, text, session="s1", **fields):
    return ok(turn(api, text, session, **fields))


def state(api, title, session="s1", associations=(), kind="evidence", **fields):
    """A bead that the agent supplies. Returns its id."""
    bead = {"type": kind, "title": title} | fields.pop("bead", {})
    updates = {"beads_create": [bead], "associations": list(associations)}
    return tell(api, title, session, crawler_updates=updates, **fields)["bead_id"]


def link(api, source, relation, target, **fields):
    body = {"source_id": source, "relation": relation, "target_id": target} | fields
    return api.post("/memory/links", json=body)


def chain(api, *texts, **fields):
    """Memories, each caused by the next. Returns their ids."""
    ids = api.write_all([{"content": text} | fields for text in texts])
    for effect, cause in itertools.pairwise(ids):
        ok(link(api, effect, "caused_by", cause), 201)
    return ids


def links(api, **params):
    return ok(api.get("/memory/links", params=params))["items"]


def trace(api, *anchors, **fields):
    return ok(api.post("/memory/trace", json={"anchor_ids": anchors} | fields))


def execute(api, question, **fields):
    return ok(api.post("/memory/execute", json={"request": {"raw_query": question} | fields}))


def paths(answer):
    return [each["path"] for each in answer["chains"]]


def hydrate(api, *ids, **fields):
    return ok(api.post("/memory/hydrate", json={"bead_ids": ids} | fields))


def roll_back(tenant, agent_id, since="2020-01-01"):
    return ok(tenant.post(f"/agents/{agent_id}/rollback", json={"since": since}))
