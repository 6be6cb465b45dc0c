"""docs/reference/limits.md is true, and leaves out nothing that is unbounded."""

import re
import struct
from pathlib import Path

from bench.inputs import inputs
from bench.oversized import BOMBS, LIMITS, MIB
from tests.api import Api, ok, refused
from tests.knowledge.sources.documents import docx

PAGE = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()
ROWS = dict(re.findall(r"^\| (.+?) \| (.+) \|$", PAGE, re.MULTILINE))
UNITS = {"": 1, " KiB": 1024, " MiB": MIB}


def figures(text):
    found = re.findall(r"(\d[\d,]*)( KiB| MiB|)", text)
    return {int(digits.replace(",", "")) * UNITS[unit] for digits, unit in found}


def send(api, probe):
    path, headers = probe.path.removeprefix("/api/v1"), {"X-Bulk-Attempt-Id": "a"}
    return api.request(probe.method, path, content=probe.body, headers=headers)


def test_the_server_names_the_limit_that_the_page_does(acme, alice):
    acme.configure(skills_factory={"enabled": True})

    for limit in LIMITS:
        assert limit.most in figures(ROWS[limit.name]), limit.name
        probe = limit.of_size(limit.most + 1)
        # These are refused ahead of Django, which is all that runs here.
        if limit.name != "Request body" and probe.path != "/mcp":
            reply = send(alice, probe)
            assert reply.status_code in (400, 413, 422), limit.name
            assert limit.most in figures(reply.json()["error"]["message"]), reply.text


def test_whatever_the_schema_leaves_unbounded_is_on_the_page(tenants):
    unbounded = {field.name for field in inputs(ok(Api().get("/openapi.json"))) if not field.most}
    # The settings are a fixed tree, which is validated after it has been merged.
    named = {*re.findall(r"`([\w-]+)`", PAGE), "metadata", "body"}

    assert "traces" in unbounded
    assert unbounded - named == set()


def test_a_flood_of_wrong_fields_is_counted_and_not_listed(alice):
    error = refused(send(alice, BOMBS["400,000 unknown fields"]()), 422)

    assert error["message"] == "body: 400,001 fields or items are unknown or wrong"


def test_a_pdf_whose_pages_share_one_large_stream_is_refused(alice):
    assert "unpacks to" in refused(send(alice, BOMBS["PDF of 500 pages of 4 MB"]()), 413)["message"]


def test_a_word_file_that_understates_its_size_is_refused(alice):
    file = bytearray(docx(["word " * 100_000]))
    struct.pack_into("<I", file, file.index(b"PK\x01\x02") + 24, 100)

    refused(alice.post("/ingest/preview", files={"file": ("a.docx", bytes(file))}), 422)
