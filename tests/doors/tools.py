"""Calls MCP tools below the transport, which tests/live/test_mcp.py covers."""

import json

import jsonschema
from django.test import RequestFactory

from fleetlore.mcp.calling import call_tool
from fleetlore.mcp.describing import describe
from fleetlore.mcp.surfaces import COMPACT, FULL


def result_of(api, name, *, url="/mcp", **arguments):
    surface = COMPACT if COMPACT.find(name) else FULL
    environ = RequestFactory().post(url, headers=dict(api.headers)).environ
    result = call_tool(surface, name, arguments, environ | {"CONTENT_LENGTH": "0"})
    if not result.is_error:
        jsonschema.validate(result.structured_content, describe(surface.find(name)).output_schema)
    return result


def text_of(api, name, **arguments):
    return result_of(api, name, **arguments).content[0].text


def call(api, name, **arguments):
    result = result_of(api, name, **arguments)
    return result.is_error, result.structured_content or json.loads(result.content[0].text)


def use(api, name, **arguments):
    is_error, body = call(api, name, **arguments)
    assert not is_error, body
    return body


def failure(api, name, code, **arguments):
    is_error, body = call(api, name, **arguments)
    assert (is_error, body["error"]["code"]) == (True, code), body
    assert body["error"]["hint"]
    return body["error"]["message"]
