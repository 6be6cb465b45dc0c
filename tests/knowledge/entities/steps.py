from tests.api import ok
from tests.conftest import sweep


def entities(api, **params):
    """By name, once the jobs have run."""
    sweep()
    return {each["canonical_name"]: each for each in ok(api.get("/entities", params=params))}


def fetch(api, entity):
    return ok(api.get(f"/entities/{entity['id']}"))


def edges(api, **params):
    sweep()
    graph = ok(api.get("/graph", params=params))
    names = {node["id"]: node["label"] for node in graph["nodes"]}
    return {(names[e["source"]], e["relation_type"], names[e["target"]]) for e in graph["edges"]}


def upsert(api, name, entity_type="system", **fields):
    body = {"canonical_name": name, "entity_type": entity_type}
    return api.post("/entities/upsert", json=body | fields)


def relate(api, source, relation, target, **fields):
    ends = {"from_entity_id": source["id"], "to_entity_id": target["id"]}
    return api.post("/relations/upsert", json=ends | {"relation_type": relation} | fields)


def merge(api, entity, into):
    return api.post(f"/entities/{entity['id']}/merge", json={"into_id": into["id"]})


def split(api, entity, **how):
    return api.post(f"/entities/{entity['id']}/split", json=how)
