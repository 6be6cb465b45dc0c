from tests.api import ok


def changes(api, **params):
    return ok(api.get("/changes", params=params))["items"]


def change_of(reply):
    assert reply.is_success, reply.text
    return {"id": reply.headers["X-Change-Id"]}


def effects(api, change):
    return ok(api.get(f"/changes/{change['id']}"))["effects"]


def undo(api, change, **params):
    return api.post(f"/changes/{change['id']}/undo", json={}, params=params)


def roll_back(api, agent_id, since="2020-01-01", **fields):
    return ok(api.post(f"/agents/{agent_id}/rollback", json={"since": since} | fields))
