import json

import pytest

from tests.api import at, ok, refused
from tests.conftest import everything_stored


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def send(api, method, path, body):
    # json.dumps escapes a lone surrogate, which a client that encodes to UTF-8 could not send.
    return api.request(method, path, content=json.dumps(body))


BAD_FIELDS = [
    ("content", "a\x00b"),
    ("content", "a\ud800b"),
    ("content", ""),
    ("content", " \n"),
    ("content", 7),
    ("content", ["x"]),
    ("content", "x" * 200_001),
    ("title", "\x00"),
    ("title", "x" * 301),
    ("metadata", {"a": [{"b": "\x00"}]}),
    ("metadata", {"a": {"\x00": 1}}),
    ("metadata", {"\udfff": 1}),
    ("metadata", {"a": float("nan")}),
    ("metadata", {"a": "x" * 40_000}),
    ("metadata", nested(17)),
    ("metadata", nested(500)),
    ("metadata", "text"),
    ("weight", "0.5"),
    ("weight", True),
    ("weight", 1.1),
    ("weight", float("nan")),
    ("weight", 10**400),
    ("memory_type", "rule"),
    ("memory_type", {}),
    ("memory_type", "\ud800"),
    ("status", "gone"),
    ("visibility", "public"),
    ("visibility", ["scope_org"]),
    ("expires_at", "tomorrow"),
    ("expires_at", 1767225600),
    ("ts_valid_start", "0001-01-01T00:00:00+09:00"),
    ("subject_entity_id", "no-id"),
    ("supersedes_id", "not-an-id"),
    ("run_id", "\x00"),
    ("agent_id", "a\x00"),
    ("fleet_id", "a/b"),
    ("tenant_id", {"a": 1}),
    ("write_mode", "stm"),
    ("flete", "red"),
]


def test_a_bad_field_is_named_and_nothing_is_stored(alice):
    memory = alice.write("Untouched")
    before = everything_stored()

    for field, value in BAD_FIELDS:
        body = {"content": "Fine", field: value}
        for reply in (
            send(alice, "POST", "/memories", body),
            send(alice, "PATCH", at(memory), body),
        ):
            error = refused(reply, 422, "INVALID_ARGUMENTS")
            assert error["message"].startswith(field), error
            assert reply.json()["detail"] == error["details"]["errors"]
            assert error["details"]["errors"][0]["loc"][:2] == ["body", field]

    assert everything_stored() == before


def test_a_bad_item_is_named(alice):
    alice.headers["X-Bulk-Attempt-Id"] = "a1"
    items = [{"content": "Fine", field: value} for field, value in BAD_FIELDS if value != "rule"]

    reply = ok(send(alice, "POST", "/memories/bulk", {"items": items}))

    for item, result in zip(items, reply["results"], strict=True):
        assert result["error"].startswith(f"items.{result['index']}.{list(item)[-1]}")


@pytest.mark.parametrize("path", ["/search", "/recall"])
def test_a_bad_search_is_named(alice, path):
    for field, value in [
        ("query", "a\x00"),
        ("query", "\ud800"),
        ("query", ""),
        ("query", "x" * 5001),
        ("top_k", 0),
        ("top_k", 201),
        ("top_k", "5"),
        ("fleet_ids", "ops"),
        ("fleet_ids", ["\x00"]),
        ("metadata_filter", {"a": "\x00"}),
        ("metadata_filter", "[" * 100_000),
        ("valid_at", "soon"),
        ("flete", "red"),
    ]:
        error = refused(send(alice, "POST", path, {"query": "x", field: value}), 422)
        assert error["message"].startswith(field), error


@pytest.mark.parametrize(
    "query",
    ["limit=501", "offset=-1", "run_id=%00", "weight_min=nan", "sort=x", "status=active&status=x"],
)
def test_a_bad_parameter_is_named(alice, query):
    error = refused(alice.get(f"/memories?{query}"), 422)

    assert error["details"]["errors"][0]["loc"] == ["query", query.split("=")[0]]


@pytest.mark.parametrize(
    "raw",
    [b"{", b"[]", b"null", b'"x"', b"\xff\xfe\xfd", b"[" * 200_000, b"9" * 5000, rb'{"\ud800":1}'],
    ids=lambda raw: repr(raw[:12]),
)
def test_a_body_that_is_not_a_sound_object_is_refused(alice, raw):
    refused(alice.post("/memories", content=raw), 422)


def test_a_body_saved_by_notepad_reads_like_a_clean_one(alice):
    for n, encoding in enumerate(["utf-8-sig", "utf-16"]):
        raw = f'{{\r\n"content": "Café {n}"\r\n}}\r\n'.encode(encoding)

        assert ok(alice.post("/memories", content=raw), 201)["content"] == f"Café {n}"


def test_errors_do_not_echo_the_input(alice):
    reply = alice.post("/memories", json={"content": "x", "weight": "4111111111111111"})

    assert "4111" not in str(refused(reply, 422))


def test_wrong_paths_and_methods_use_the_envelope(acme):
    refused(acme.get("/nowhere"), 404, "NOT_FOUND")
    refused(acme.put("/memories"), 405, "METHOD_NOT_ALLOWED")
    refused(acme.get("/memories/12"), 422)
    refused(acme.get("/agents/%00"), 422)
    refused(acme.get("/memories?" + "a=1&" * 2000), 400)
