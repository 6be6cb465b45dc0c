import asyncio

import httpx
import pytest
from fleetlore_client import AsyncFleetlore, Fleetlore, errors

from tests.api import APPLICATION


def connect(api):
    return Fleetlore(api.key, url="http://testserver", transport=httpx.WSGITransport(APPLICATION))


def test_the_sdk_moves_a_tenant(acme, alice, globex):
    note = {"content": "One\u2028line.", "agent_id": "alice", "created_at": "2024-01-01"}
    (written,) = connect(acme).transfer.import_notes([note]).results

    done = connect(globex).transfer.import_records(connect(acme).transfer.export_records())

    assert (done.imported, globex.read({"id": written.id})["content"]) == (2, note["content"])
    with pytest.raises(errors.PermissionDeniedError):
        list(connect(alice).transfer.export_records())


def test_an_export_that_is_cut_short_is_an_error():
    body = b'{"record": "header"}\n{"record": "mem'
    transport = httpx.MockTransport(lambda request: httpx.Response(200, content=body))
    seen = []

    async def read():
        async for record in AsyncFleetlore("key", transport=transport).transfer.export_records():
            seen.append(record)

    with pytest.raises(errors.NetworkError, match="cut short"):
        asyncio.run(read())
    assert seen == [{"record": "header"}]
