"""What programs are written against. Each surface becomes calls that take and give JSON Schemas."""

import dataclasses
import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path
from typing import get_type_hints, is_typeddict

import click
import fleetlore_client
from drf_spectacular.generators import SchemaGenerator
from fleetlore_client._calls import Resource

from fleetlore.cli import main
from fleetlore.mcp.describing import describe
from fleetlore.mcp.surfaces import SURFACES

ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).with_name("released")


def openapi():
    return SchemaGenerator().get_schema(public=True)


def mcp():
    return {
        f"{path} {tool.name}": {
            "takes": tool.arguments.model_json_schema(),
            "gives": describe(tool).output_schema,
        }
        for path, surface in SURFACES.items()
        for tool in surface.tools
    }


def cli(command=main, name="fleetlore"):
    takes = {spelling: _option(p) for p in command.params for spelling in p.opts + p.secondary_opts}
    arguments = [p.name for p in command.params if isinstance(p, click.Argument)]
    required = [p.opts[0] for p in command.params if p.required]
    calls = {name: {"takes": _object(takes, required), "order": arguments}}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            calls |= cli(command.get_command(context, child), f"{name} {child}")
    return calls


def sdk():
    modules = [found.name for found in pkgutil.iter_modules(fleetlore_client.__path__)]
    calls = {}
    for name in ["", *(f".{name}" for name in modules if not name.startswith("_"))]:
        for attribute, value in _public(import_module(f"fleetlore_client{name}")):
            if getattr(value, "__module__", "").startswith(f"fleetlore_client{name}"):
                calls |= _python(f"fleetlore_client{name}.{attribute}", value)
    with fleetlore_client.Fleetlore("key") as client:
        for attribute, value in _public(client):
            if isinstance(value, Resource):
                calls |= _python(f"client.{attribute}", type(value), is_made_by_callers=False)
    return calls


def environment():
    files = ["fleetlore/settings.py", "inference/configured.py", "core/watchdog.py"]
    sources = [ROOT / file for file in files]
    variable = r'(?:env(?:iron)?\.\w+\(\s*"|"(?=(?:EMBEDDING|OPENAI|RERANK|LLM)_[A-Z]))(\w+)"'
    read = re.findall(variable, "".join(source.read_text() for source in sources))
    return {name: {} for name in sorted(read)}


SURFACE_NAMES = {each.__name__: each for each in (openapi, mcp, cli, sdk, environment)}


def calls_of(surface):
    """The other surfaces have this form already."""
    if "openapi" not in surface:
        return surface
    calls = {}
    for path, methods in surface["paths"].items():
        for method, operation in methods.items():
            given = {f"{p['in']} {p['name']}": p for p in operation.get("parameters", ())}
            if body := operation.get("requestBody"):
                given["body"] = {**body, **next(iter(body["content"].values()))}
            required = [name for name, each in given.items() if each.get("required")]
            replies = {
                f"{status} {media}": content.get("schema", {})
                for status, reply in operation["responses"].items()
                for media, content in reply.get("content", {"empty": {}}).items()
            }
            shared = {"components": surface["components"]}
            takes = _object({name: each["schema"] for name, each in given.items()}, required)
            calls[f"{method.upper()} {path}"] = {
                "takes": takes | shared,
                "gives": _object(replies) | shared,
            }
    return calls


def _object(properties, required=()):
    return {"type": "object", "properties": properties, "required": sorted(required)}


def _option(parameter):
    kind = parameter.type.to_info_dict()
    facts = {
        "type": "flag" if getattr(parameter, "is_flag", False) else "value",
        "enum": list(kind.get("choices", ())) or None,
        "minimum": kind.get("min"),
        "maximum": kind.get("max"),
        "default": parameter.default if isinstance(parameter.default, str | int) else None,
    }
    return {name: value for name, value in facts.items() if value is not None}


def _public(thing):
    return [(name, value) for name, value in inspect.getmembers(thing) if name[0] != "_"]


def _python(name, thing, is_made_by_callers=True):
    if is_typeddict(thing):
        keys = {key: {} for key in get_type_hints(thing)}
        return {name: {"takes": _object(keys, thing.__required_keys__)}}
    if inspect.isfunction(thing):
        return {name: _signature(thing)}
    if not inspect.isclass(thing):
        return {}
    members = {f"is a {base.__name__}" for base in thing.__mro__[1:] if base.__name__[0] != "_"}
    if dataclasses.is_dataclass(thing):
        members |= {field.name for field in dataclasses.fields(thing)}
    elif issubclass(thing, Exception):
        members |= set(get_type_hints(thing))
    calls = {name: {"gives": _object({member: {} for member in sorted(members)})}}
    if is_made_by_callers and not dataclasses.is_dataclass(thing) and _is_ours(thing.__init__):
        calls[name] |= _signature(thing.__init__)
    for attribute, value in _public(thing):
        if isinstance(value, property) and _is_ours(value.fget):
            calls[f"{name}.{attribute}"] = {}
        elif inspect.isfunction(value) and _is_ours(value):
            calls[f"{name}.{attribute}"] = _signature(value)
    return calls


def _is_ours(function):
    return getattr(function, "__module__", "").startswith("fleetlore_client")


def _signature(function):
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    plain = str | int | float
    takes = {p.name: {"default": p.default} if isinstance(p.default, plain) else {} for p in given}
    named = [p for p in given if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return {
        "takes": _object(takes, [p.name for p in named if p.default is p.empty]),
        "order": [p.name for p in named if p.kind is not p.KEYWORD_ONLY],
    }
