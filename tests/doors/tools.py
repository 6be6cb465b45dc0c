"""Calls MCP tools below the transport, which tests/live/test_mcp.py covers."""

import json

import jsonschema
from django.test import RequestFactory

from fleetlore.mcp.calling import call_tool
from fleetlore.mcp.describing import describe
from fleetlore.mcp.surfaces import COMPACT, FULL


def call(api, name, *, url="/mcp", **arguments):
    surface = COMPACT if "memory" in name else FULL
    environ = RequestFactory().post(url, headers=dict(api.headers)).environ
    result = call_tool(surface, name, arguments, environ | {"CONTENT_LENGTH": "0"})
    body = json.loads(result.content[0].text)
    if not result.is_error:
        assert body == result.structured_content
        jsonschema.validate(body, describe(surface.find(name)).output_schema)
    return result.is_error, body


def use(api, name, **arguments):
    is_error, body = call(api, name, **arguments)
    assert not is_error, body
    return body


def failure(api, name, code, **arguments):
    is_error, body = call(api, name, **arguments)
    assert (is_error, body["error"]["code"]) == (True, code), body
    assert body["error"]["hint"]
    return body["error"]["message"]
