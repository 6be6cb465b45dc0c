"""A small client that sends real HTTP requests through Django's WSGI handler."""

import uuid

import httpx

from fleetlore.handler import get_application

APPLICATION = get_application()


class Api(httpx.Client):
    def __init__(self, key=None, url=None):
        super().__init__(
            base_url=f"{url or 'http://testserver'}/api/v1",
            headers={"X-API-Key": key} if key else {},
            transport=None if url else httpx.WSGITransport(APPLICATION),
            timeout=60,
            verify=False,  # Nothing here uses TLS, and loading certificates is slow.
        )
        self.key = key
        self.url = url

    def provision(self, agent_id, fleet="ops", trust=1, **fields):
        body = {"agent_id": agent_id, "initial_fleet": fleet, "initial_trust": trust} | fields
        issued = ok(self.post("/admin/agent-keys/provision", json=body), 201)
        client = Api(issued["raw_key"], self.url)
        client.key_id = issued["id"]
        return client

    def write(self, content, **fields):
        return ok(self.post("/memories", json={"content": content} | fields), 201)

    def bulk(self, items, attempt=None, **fields):
        items = [{"content": i} if isinstance(i, str) else i for i in items]
        return self.post(
            "/memories/bulk",
            json={"items": items} | fields,
            headers={"X-Bulk-Attempt-Id": attempt or uuid.uuid4().hex},
        )

    def write_all(self, items, **fields):
        replies = [ok(self.bulk(items[i : i + 100], **fields)) for i in range(0, len(items), 100)]
        assert sum(reply["created"] for reply in replies) == len(items)
        return [result["id"] for reply in replies for result in reply["results"]]

    def read(self, memory, **params):
        return ok(self.get(at(memory), params=params))

    def edit(self, memory, **fields):
        return ok(self.patch(at(memory), json=fields))

    def set_status(self, memory, status):
        return self.patch(at(memory, "/status"), json={"status": status})

    def list(self, **params):
        return ok(self.get("/memories", params=params))["items"]

    def search(self, query, **fields):
        """A full page, so that a test of who may find what does not depend on its query."""
        asked = {"query": query, "min_relevance": 0} | fields
        return ok(self.post("/search", json=asked))["items"]

    def configure(self, **sections):
        return ok(self.put("/settings", json=sections))

    def audit(self, **params):
        return ok(self.get("/audit-log", params={"limit": 200} | params))


def at(memory, rest=""):
    return f"/memories/{memory['id']}{rest}"


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code=None):
    """Checks the envelope, and returns its error."""
    body = ok(response, status)
    assert body.keys() == {"detail", "error"}
    assert code in (None, body["error"]["code"])
    return body["error"]


def ids(memories):
    return [memory["id"] for memory in memories]


def contents(memories):
    return [memory["content"] for memory in memories]
