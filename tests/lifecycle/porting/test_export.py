import asyncio
import itertools
import json
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
from django.db import connection
from django.http import StreamingHttpResponse

from fleetlore.bridge import WsgiBridge
from fleetlore.threads import Threads
from lifecycle.erasure import registry
from lifecycle.porting import export
from tests.api import Api, ok
from tests.lifecycle.erasure.steps import suppress
from tests.lifecycle.porting.steps import exported, imported, of_kind, run


@pytest.fixture(autouse=True)
def a_line_a_piece(monkeypatch):
    monkeypatch.setattr(export, "_PIECE_BYTES", 1)


@contextmanager
def under_way(api):
    """An export on a thread of its own, as the server gives it. Call it for the next record."""
    with ThreadPoolExecutor(1) as thread:
        request = api.build_request("GET", "/export")
        reply = thread.submit(api.send, request, stream=True).result()
        pieces = reply.iter_bytes()
        try:
            yield lambda: json.loads(thread.submit(next, pieces, "null").result())
        finally:
            thread.submit(reply.close).result()
            assert not thread.submit(lambda: connection.in_atomic_block).result()
            thread.submit(lambda: connection.close()).result()


def test_overlapping_exports_each_get_their_own_rows_as_they_were(acme, alice, globex, outsider):
    first = alice.write("Acme's own.")
    outsider.write("Globex's own.")

    with under_way(acme) as ours, under_way(globex) as theirs:
        pairs = [(ours(), theirs()) for _ in range(2)]
        alice.edit(first, content="Edited meanwhile.")
        alice.write("Written meanwhile.")
        pairs += iter(lambda: (ours(), theirs()), (None, None))

    for records, own in zip(
        zip(*pairs, strict=True), ["Acme's own.", "Globex's own."], strict=True
    ):
        assert [memory["content"] for memory in of_kind(records, "memory")] == [own]
        assert records[-1] == {"record": "end", "counts": {"agent": 1, "memory": 1}}


def test_an_erasure_ends_an_export_that_would_still_give_its_text(acme, alice):
    alice.write("About Ann Lee.")

    with under_way(acme) as next_record:
        next_record(), next_record()
        suppress(acme, phrase="Ann Lee")

        assert [record["record"] for record in iter(next_record, None)] == ["abort"]


def test_an_export_waits_for_an_erasure_that_has_yet_to_commit(acme, alice, monkeypatch):
    alice.write("About Ann Lee.")
    append, exports = registry.append, []

    def append_then_export(schema, entry):
        append(schema, entry)
        exports.append(thread.submit(exported, Api(acme.key)))
        wait(exports, timeout=0.5)

    monkeypatch.setattr(registry, "append", append_then_export)
    with ThreadPoolExecutor(1) as thread:
        suppress(acme, phrase="Ann Lee")
        thread.submit(lambda: connection.close())

    assert [record["record"] for record in exports[0].result()] == ["header", "agent", "end"]


def test_a_reader_that_leaves_frees_the_snapshot_and_is_audited(acme, alice):
    reader = Api(ok(acme.post("/admin/tenant-keys", json={"read_only": True}), 201)["raw_key"])

    with under_way(reader) as next_record:
        assert next_record()["version"] == 2

    assert [entry["resource_type"] for entry in acme.audit(action="export")] == ["tenant"]


def test_the_server_stops_a_stream_whose_client_has_left():
    pieces, sent = itertools.repeat(b"piece", 10_000), []
    messages = iter([{"type": "http.request"}, {"type": "http.disconnect"}])
    scope = {"server": ("h", 80), "client": ("c", 1), "method": "GET", "path": "/", "headers": []}
    scope |= {"query_string": b"", "http_version": "1.1", "scheme": "http"}

    def application(environ, start_response):
        start_response("200 OK", [])
        return StreamingHttpResponse(pieces)

    async def receive():
        return next(messages)

    async def send(message):
        sent.append(message)

    bridge = WsgiBridge(application, threads=Threads(1), turn=nullcontext, max_body=1)
    asyncio.run(bridge(scope, receive, send))

    assert len(sent) < 100


def test_an_export_holds_no_keyed_digest(acme, alice):
    alice.write("The card is 4111 1111 1111 1111.")

    (memory,) = of_kind(exported(acme), "memory")

    assert memory["repeats"] == "never"
    assert not [value for value in memory.values() if len(str(value)) == 64]


def test_a_failed_export_leaves_the_earlier_file(acme, alice, here, monkeypatch):
    run(acme, "export all.jsonl")
    earlier, whole = (here / "all.jsonl").read_bytes(), export._records
    assert (here / "all.jsonl").stat().st_mode & 0o077 == 0
    monkeypatch.setattr(export, "_records", lambda *whose: list(whole(*whose))[:-1])

    assert "cut short" in run(acme, "export all.jsonl", 1)
    assert "AGENT_CREDENTIAL_FORBIDDEN" in run(alice, "export all.jsonl", 1)
    assert [file.read_bytes() for file in here.iterdir()] == [earlier]


def test_the_manuals_example_imports(acme):
    page = (Path(__file__).parents[3] / "docs/reference/export-format.md").read_text()

    example = [json.loads(line) for line in page.splitlines() if line.startswith('{"record"')]
    assert imported(acme, example)["imported"] == 1
