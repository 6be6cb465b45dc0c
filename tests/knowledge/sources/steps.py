from tests.api import ok


def previewed(api, *lines, uri="runbook.md"):
    return ok(api.post("/ingest/preview", json={"content": "\n\n".join(lines), "source_uri": uri}))


def ingest(api, *lines, uri="runbook.md", **fields):
    return api.post(
        "/ingest/commit", json={"facts": previewed(api, *lines, uri=uri)["facts"]} | fields
    )
