import inspect
from collections.abc import Iterator

from fleetlore_client import Fleetlore, FleetloreError
from fleetlore_client._calls import Resource

from tools.reference.markdown import blocks, code, line, table

_INTRO = """
# SDK calls

These are the calls of [the Python SDK](../sdk.md). [The TypeScript client](../typescript.md) has
them in camel case. What `**` stands for is a set of the API's own fields, which is typed in
`fleetlore_client.options`.
"""
_ERRORS = """
## Errors

Each is a `FleetloreError`, with `code`, `message`, `details`, `status` and `request_id`. The last
is also in the audit log.
"""


def page() -> str:
    with Fleetlore("unused") as client:
        parts = inspect.getmembers(client, lambda value: isinstance(value, Resource))
    sections = ["## client", _calls(Fleetlore)]
    for name, resource in parts:
        sections += [f"## client.{name}", _calls(type(resource))]
    errors = table(["Error", "Is a", "Means"], _errors(FleetloreError))
    return blocks(_INTRO, *sections, _ERRORS, errors)


def _calls(owner: type) -> str:
    rows = []
    for name, method in inspect.getmembers(owner, callable):
        if not name.startswith("_") and (about := inspect.getdoc(method)):
            given = [p for p in inspect.signature(method).parameters.values() if p.name != "self"]
            arguments = ("**" if p.kind is p.VAR_KEYWORD else _argument(p) for p in given)
            rows.append([code(f"{name}({', '.join(arguments)})"), line(about)])
    return table(["Call", "Does"], rows)


def _argument(parameter: inspect.Parameter) -> str:
    is_plain = parameter.default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY
    return parameter.name if is_plain else f"{parameter.name}="


def _errors(parent: type[FleetloreError]) -> Iterator[list[str]]:
    for error in parent.__subclasses__():
        yield [code(error.__name__), code(parent.__name__), error.__doc__ or ""]
        yield from _errors(error)
