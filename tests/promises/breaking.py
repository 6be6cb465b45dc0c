"""What would break a program that was written against the old calls."""

import math
import re

_CEILINGS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"]
_PREFIX = re.compile(r"/api/v1|^/mcp\S* ")
_FLOORS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"]


def breaks(old_calls, new_calls):
    found = []
    for name, old in old_calls.items():
        if (new := new_calls.get(name)) is None:
            found.append(f"{name}: is gone")
            continue
        order = old.get("order", [])
        if new.get("order", [])[: len(order)] != order:
            found.append(f"{name}: no longer takes {', '.join(order)} in that order")
        for side in old.keys() & {"takes", "gives"}:
            roots = old[side], new.get(side, {})
            found += _Comparison(*roots, is_input=side == "takes").between(*roots, f"{name} {side}")
    return found


def unannounced(found, changelog):
    """Those for which the next release has no upgrade step.

    A step names a call and its field in backticks or, for a whole call, begins with that.
    """
    upcoming = changelog.partition("## Unreleased")[2].partition("\n## ")[0]
    steps = upcoming.partition("### Upgrading")[2].partition("\n### ")[0].split("\n- ")
    return [each for each in found if not any(_announces(step, each) for step in steps)]


def _announces(step, found):
    call, *inner = re.split(r" (?:takes|gives)\b", _PREFIX.sub("", found.partition(": ")[0]))
    if fields := re.findall(r"\.(\w+)", "".join(inner)):
        return f"`{call}`" in step and f"`{fields[-1]}`" in step
    return step.startswith(f"`{call}`")


class _Comparison:
    """Input may only widen. Output may gain fields and enumerated values, but no new type."""

    def __init__(self, old_root, new_root, *, is_input):
        self.old_root, self.new_root, self.is_input = old_root, new_root, is_input

    def between(self, old, new, place, within=()):
        if (references := (old.get("$ref"), new.get("$ref"))) in within:
            return []
        within = (*within, references) if any(references) else within
        found = []
        if self.is_input and old.keys() & _DEFAULTS and _default(old) != _default(new):
            found.append(f"{place}: has another default")
        olds, news = _choices(old, self.old_root), _choices(new, self.new_root)
        # What a client may send must still be taken. What it may be sent, it must already know.
        for one in olds if self.is_input else news:
            rivals = [
                self._same_type(*((one, other) if self.is_input else (other, one)), place, within)
                for other in (news if self.is_input else olds)
                if other.get("type") in (one.get("type"), None, _WIDER.get(one.get("type")))
            ]
            found += min(rivals, key=len, default=[f"{place}: has changed in type"])
        return found

    def _same_type(self, old, new, place, within):
        found = [f"{place}: {why}" for why in self._tightened(old, new)]
        for name, schema in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                found += self.between(schema, new["properties"][name], f"{place}.{name}", within)
            else:
                found.append(f"{place}.{name}: is gone")
        for inner in ("items", "additionalProperties"):
            if isinstance(old.get(inner), dict) and isinstance(new.get(inner), dict):
                found += self.between(old[inner], new[inner], f"{place}[]", within)
        return found

    def _tightened(self, old, new):
        was_required, is_required = set(old.get("required", ())), set(new.get("required", ()))
        if not self.is_input:
            yield from (f"{name} may be missing" for name in sorted(was_required - is_required))
            return
        yield from (f"{name} is now required" for name in sorted(is_required - was_required))
        yield from (
            f"{n} is lower" for n in _CEILINGS if new.get(n, math.inf) < old.get(n, math.inf)
        )
        yield from (
            f"{n} is higher" for n in _FLOORS if new.get(n, -math.inf) > old.get(n, -math.inf)
        )
        yield from (
            f"{n} is new" for n in ("pattern", "format") if new.get(n) not in (None, old.get(n))
        )
        if _values(new) and not (_values(old) and _values(old) <= _values(new)):
            yield "takes fewer values"
        if new.get("additionalProperties") is False and old.get("additionalProperties", True):
            yield "refuses unknown fields"


_WIDER = {"integer": "number"}
_DEFAULTS = {"default", "x-default"}


def _default(schema):
    return schema.get("default", schema.get("x-default"))


def _values(schema):
    return set(schema.get("enum", [schema["const"]] if "const" in schema else []))


def _choices(schema, root):
    if reference := schema.get("$ref"):
        target = root
        for step in reference.split("/")[1:]:
            target = target[step]
        return _choices(target, root)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [choice for each in choices for choice in _choices(each, root)]
    if isinstance(schema.get("type"), list):
        return [schema | {"type": each} for each in schema["type"]]
    return [schema]
