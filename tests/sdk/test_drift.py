"""Makes every call with every option, and holds what it sends and reads against the schema."""

import dataclasses
import functools
import inspect
import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import httpx
import pytest
from drf_spectacular.generators import SchemaGenerator
from fleetlore_client import Fleetlore, options
from fleetlore_client._calls import Resource, call, paged
from fleetlore_client._requests import Pages

from memory.writing.schemas import Draft

LEFT_OUT = [
    # The operator's.
    "* /admin/tenants*",
    "* /admin/plans*",
    "GET /health",
    "GET /version",
    # Done by people, in the console.
    "* /jobs*",
    "* /llm*",
    "* /redaction/*",
    "* /skills-inbox*",
    "* /skills/webhook",
    "POST /skills/forge",
    "GET /skills/{slug}/versions",
    "GET /audit-log/export",
    # Other forms of what is covered.
    "* /compact/*",
    "* /crystallize*",
    "POST /readjudicate",
    "GET /documents",
    "GET /stats",
    "GET /agents/{agent_id}/tune",
    "POST /skills/installable",
    # For `fleetlore ingest`.
    "POST /ingest/compare",
]
# Headers say who is calling, and pages turn themselves.
UNSENT = {"tenant_id", "agent_id", "user_id", "caller_agent_id", "filter_agent_id"}
UNSENT |= {"offset", "cursor", "before_seq", "before_id"}
# A preview has another reply than its call, and is for a person to read.
UNSENT |= {"preview", "confirm"}
# It has one value, which is the default.
UNSENT |= {"schema_version"}
# Timings, repeats, and what the server gives only for Caura's clients.
UNREAD = {
    "*": {"tenant_id", "bulk_ms", "chunk_ms", "evolve_ms", "ingest_ms", "recall_ms"},
    "InsightReport": {"insights_ms"},
    "Finding": {"title", "description", "recommendation"},
    "Memory": {"scope", "usage", "embedding_preview", "embedding_stats"},
    "Recall": {"items", "memory_count"},
    "BulkItem": {"client_request_id"},
    "Keystone": {"collection"},
    "Bead": {"bead_id"},
    "Answer": {"ok"},
    "FlushedSession": {"ok"},
    "TurnReceipt": {"ok", "accepted", "retryable", "semantic_status"},
}
UNDOCUMENTED = {"MemoryCounts": {"deleted", "total_including_deleted"}}
ALIASED_TYPES = {"semantic", "intention", "commitment", "cancellation"}

JSON_TYPES = {
    str: "string",
    bytes: "string",
    date: "string",
    datetime: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    list: "array",
    Iterable: "array",
}
SAMPLES = {
    str: "x",
    bytes: b"x",
    date: date(2026, 3, 10),
    datetime: datetime(2026, 3, 10, tzinfo=UTC),
    int: 1,
    float: 0.5,
    bool: True,
    Any: 1,
}


@functools.cache
def schema():
    return SchemaGenerator().get_schema(public=True)


def operations():
    return {
        f"{method.upper()} {path.removeprefix('/api/v1')}": operation
        for path, methods in schema()["paths"].items()
        for method, operation in methods.items()
    }


def call_names():
    client = Fleetlore("key", transport=httpx.MockTransport(None))
    resources = {f"{k}.": v for k, v in vars(client).items() if isinstance(v, Resource)}
    return [
        prefix + name
        for prefix, resource in ({"": client} | resources).items()
        for name in dir(resource)
        if isinstance(inspect.getattr_static(resource, name), call | paged)
    ]


def members(hint):
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def variants(node):
    if "$ref" in node:
        return variants(schema()["components"]["schemas"][node["$ref"].rpartition("/")[2]])
    inner = node.get("anyOf") or node.get("oneOf") or node.get("allOf")
    return [variant for each in inner for variant in variants(each)] if inner else [node]


def json_type(hint):
    if get_origin(hint) is Literal:
        return "string"
    return JSON_TYPES.get(get_origin(hint) or hint, "object")


def sample(hint):
    hint = members(hint)[0]
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return arguments[0]
    if origin in (list, Iterable):
        return [sample(arguments[0])]
    if origin in (dict, Mapping):
        return {"key": "value"}
    if dataclasses.is_dataclass(hint) or is_typeddict(hint):
        return hint(**{name: sample(inner) for name, inner in get_type_hints(hint).items()})
    return SAMPLES[hint]


@dataclasses.dataclass
class Made:
    operation: str
    sent: httpx.Request
    request: Any
    hints: dict
    result: Any


@functools.cache
def make(name):
    sent = []
    transport = httpx.MockTransport(lambda request: sent.append(request) or httpx.Response(204))
    client = Fleetlore("key", transport=transport)
    method = functools.reduce(getattr, name.split("."), client)
    hints = get_type_hints(method.__wrapped__)
    (result,) = get_args(hints.pop("return"))
    for parameter in inspect.signature(method).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            hints |= get_type_hints(get_args(hints.pop(parameter.name))[0])
    request = method.__wrapped__(method.__self__, **{k: sample(v) for k, v in hints.items()})
    if isinstance(request, Pages):
        request, result = request.first, list[result]
    client._channel.fetch(request, None)

    line = f"{request.method} {request.path}"
    matching = [key for key in operations() if re.fullmatch(re.sub(r"{\w+}", "x", key), line)]
    assert len(matching) == 1, f"The server has no {line}"
    return Made(matching[0], sent[0], request, hints, result)


def check_argument(hint, node, where):
    offered = {variant.get("type"): variant for variant in variants(node)}
    for member in members(hint):
        if member is NoneType or None in offered:
            continue
        assert json_type(member) in offered, where
        variant = offered[json_type(member)]
        if "enum" in variant or get_origin(member) is Literal:
            assert set(get_args(member)) == set(variant["enum"]) - ALIASED_TYPES, where
        elif json_type(member) == "array":
            check_argument(get_args(member)[0], variant["items"], where)
        elif dataclasses.is_dataclass(member):
            assert get_type_hints(member).keys() == variant["properties"].keys(), where
        elif is_typeddict(member):
            hints = get_type_hints(member)
            assert hints.keys() - UNSENT == variant["properties"].keys() - UNSENT, where
            assert member.__required_keys__ == set(variant.get("required", [])), where
            for name, inner in hints.items():
                check_argument(inner, variant["properties"][name], f"{where}.{name}")


def check_result(hint, node, where):
    if hint is Any:
        return
    offered = {variant["type"]: variant for variant in variants(node)}
    assert {json_type(member) for member in members(hint)} == offered.keys(), where
    for member in members(hint):
        variant = offered[json_type(member)]
        is_time = variant.get("format") in ("date", "date-time")
        assert is_time == (member in (date, datetime)), where
        if get_origin(member) is list:
            check_result(get_args(member)[0], variant["items"], where)
        elif dataclasses.is_dataclass(member):
            check_fields(member, variant)


def check_fields(kind, node):
    name, hints = kind.__name__, get_type_hints(kind)
    known = hints.keys() - UNDOCUMENTED.get(name, set())
    assert known <= node["properties"].keys() <= known | UNREAD["*"] | UNREAD.get(name, set()), name
    needed = {f.name for f in dataclasses.fields(kind) if f.default is dataclasses.MISSING}
    assert needed <= set(node["required"]), name
    for field in known:
        check_result(hints[field], node["properties"][field], f"{name}.{field}")


def test_every_operation_is_either_covered_or_left_out_on_purpose():
    covered = {make(name).operation for name in call_names()}
    left_out = {key for key in operations() if any(fnmatchcase(key, p) for p in LEFT_OUT)}

    assert operations().keys() - left_out == covered


@pytest.mark.parametrize("name", call_names())
def test_a_call_offers_the_parameters_that_the_server_takes(name):
    made = make(name)
    operation = operations()[made.operation]
    parameters = operation["parameters"]
    query = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
    content = operation.get("requestBody", {}).get("content")
    (body,) = variants(content["application/json"]["schema"]) if content else [{}]
    fields = body.get("properties", {})
    sent_query, sent_body = set(made.sent.url.params), set(json.loads(made.sent.content or "{}"))
    if "request" in fields:
        fields = fields | variants(fields["request"])[0]["properties"]
        sent_body |= made.request.body["request"].keys()

    assert {p["name"] for p in parameters if p["in"] == "query" and p.get("required")} <= sent_query
    assert set(body.get("required", [])) <= sent_body
    assert sent_query <= query.keys()
    assert sent_body <= fields.keys() or body.get("additionalProperties")
    assert query.keys() | fields.keys() <= sent_query | sent_body | UNSENT
    for argument, node in (query | fields).items():
        if argument in made.hints and argument != "items":
            check_argument(made.hints[argument], node, argument)


@pytest.mark.parametrize("name", call_names())
def test_a_call_sends_a_retry_header_exactly_where_the_server_honours_it(name):
    made = make(name)
    parameters = operations()[made.operation]["parameters"]

    assert set(made.request.headers) == {p["name"] for p in parameters if p["in"] == "header"}


@pytest.mark.parametrize("name", [name for name in call_names() if ".export_" not in name])
def test_a_result_has_the_fields_that_the_server_gives(name):
    made = make(name)
    replies = operations()[made.operation]["responses"]
    successes = [reply for status, reply in replies.items() if status.startswith("2")]
    successes = [reply for reply in successes if "ChangePreview" not in str(reply)]

    assert successes
    for reply in successes if made.result not in (None, NoneType) else []:
        node = reply["content"]["application/json"]["schema"]
        if made.request.pick:
            node = variants(node)[0]["properties"][made.request.pick]
        check_result(made.result, node, name)


def test_a_bulk_item_has_the_fields_of_the_servers_draft():
    assert get_type_hints(options.Draft).keys() == Draft.model_fields.keys()
