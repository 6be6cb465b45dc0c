"""Makes a SKILL.md meet the Agent Skills specification. One that meets it is left byte for byte."""

import functools
import json
from typing import Any, NamedTuple

import yaml

from fleetlore_common.skills.markdown import MAX_DESCRIPTION, entries, front_matter, line, parted

_TEXT_FIELDS = ("name", "description", "license", "compatibility", "allowed-tools")
_MAX_COMPATIBILITY = 500
# The format lacks it, but under `metadata` a harness would run unasked what its author forbade.
_SAFEGUARD = "disable-model-invocation"
_NOT_PLAIN = (
    yaml.FlowMappingStartToken,
    yaml.FlowSequenceStartToken,
    yaml.AnchorToken,
    yaml.AliasToken,
    yaml.TagToken,
)


class Mended(NamedTuple):
    text: str
    faults: tuple[str, ...] = ()
    """Each says what was wrong, and what is served instead."""


def skill_md(folder: str, description: str, content: str) -> str:
    """The whole file. Content with no front matter gets one."""
    if front_matter(content):
        return mended(folder, description, content).text
    return f"{_written({'name': folder, 'description': description})}\n{content}"


def mended(folder: str, description: str, content: str) -> Mended:
    """The content, with any front matter that it has put right."""
    block, body = parted(content)
    if not block:
        return Mended(content)
    head, faults = _mended_block(folder, description, block)
    if not content.startswith("---"):
        faults += ("Nothing may come before the front matter, so that is left out.",)
    return Mended(head + body, faults) if faults else Mended(content)


@functools.lru_cache(maxsize=256)
def _mended_block(folder: str, description: str, block: str) -> Mended:
    given = entries(block)
    fields: dict[str, Any] = {"name": folder, "description": description}
    fields |= {key: _text(given[key]) for key in _TEXT_FIELDS[1:] if _text(given.get(key, ""))}
    fields["description"] = fields["description"][:MAX_DESCRIPTION]
    others = {key: value for key, value in given.items() if key not in _TEXT_FIELDS}
    if len(fields.get("compatibility", "")) > _MAX_COMPATIBILITY:
        others["compatibility"] = fields.pop("compatibility")
    if _SAFEGUARD in others:
        fields[_SAFEGUARD] = _text(others.pop(_SAFEGUARD)).lower() != "false"
    own = others.pop("metadata") if isinstance(others.get("metadata"), dict) else {}
    if metadata := {key: _text(value) for key, value in (others | own).items()}:
        fields["metadata"] = metadata

    faults = []
    if given.get("name") != folder:
        faults.append(f"The name must be its folder's, so it is served as '{folder}'.")
    if not _text(given.get("description", "")):
        faults.append("The front matter needs a description, so it gets the skill's.")
    if others:
        faults.append(
            f"Fields that the format lacks, and a compatibility of over {_MAX_COMPATIBILITY} "
            "characters, are served under 'metadata'."
        )
    if (read := _as_plain_yaml(block)) is None:
        faults.append("The front matter is not valid, plain YAML, so it is served with quotes.")
    elif read != fields and not faults:
        faults.append("Each field, and each entry of 'metadata', must be text, so it is made so.")
    return Mended(_written(fields), tuple(faults))


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    if isinstance(value, str):
        return value if value.strip() else ""
    return json.dumps(value, ensure_ascii=False)


def _as_plain_yaml(block: str) -> Any:
    """None if the format's reference parser, which takes only a part of YAML, would refuse it."""
    try:
        keys = 0
        for token in yaml.scan(block):
            if isinstance(token, _NOT_PLAIN):
                return None
            keys += isinstance(token, yaml.KeyToken)
        read = yaml.safe_load(block)
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
    # That parser ends the block at any three hyphens, and wants no key twice.
    return None if "---" in block or keys != _keys_in(read) else read


def _keys_in(value: Any) -> int:
    if isinstance(value, dict):
        return len(value) + _keys_in(list(value.values()))
    return sum(map(_keys_in, value)) if isinstance(value, list) else 0


def _written(fields: dict[str, Any]) -> str:
    lines = []
    for key, value in fields.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {line(*entry)}" for entry in value.items())]
        else:
            lines.append(line(key, value))
    return "\n".join(["---", *lines, "---", ""])
