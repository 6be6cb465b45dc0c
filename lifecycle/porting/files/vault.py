"""An export's memories as a folder of Markdown notes, which `markdown.py` reads back."""

import json
import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import IO, Any

import yaml

from lifecycle.porting.files.exports import lines_of
from lifecycle.porting.files.rows import NOTE_FIELDS

_NAME_BYTES = 80
# What a viewer would run, fetch or follow: HTML, links, images, fenced queries and templates.
_ACTIVE = re.compile(r"<[A-Za-z!/?%]|\[\[|\]\(|\]:|```|~~~|`\$?=|\{\{|%%")
_USUAL = {"status": "active", "weight": 0.5, "pinned": False}


def write_vault(export: IO[bytes], folder: Path) -> int:
    """The export has been found whole. Returns the number of notes."""
    names: dict[str, str] = {}
    links: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for _, record in lines_of(export):
        if record and _is_shown(record):
            names[record["id"]] = _name(record)
        elif record and record["record"] == "link" and not record["retracted_at"]:
            source, target = record["source_id"], record["target_id"]
            if source in names and target in names:
                links[source][f"link_{record['relation']}"].append(f"[[{names[target]}]]")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for _, record in lines_of(export):
        if record and _is_shown(record):
            with (folder / f"{names[record['id']]}.md").open("xb") as file:
                file.write(_note(record, links.pop(record["id"], {})).encode())
    return len(names)


def _is_shown(record: dict[str, Any]) -> bool:
    if record["record"] != "memory" or (record["bead"] and record["bead"]["window"]):
        return False
    return not (record["deleted_at"] or record["hold"] or record["withdrawn_by"])


def _name(memory: dict[str, Any]) -> str:
    """Letters and digits, and the end of the id: no two are alike, and none is a device's name."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", memory["title"]).lower())
    stem = "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore").strip("-")
    return f"{stem or 'memory'}-{memory['id'][-12:]}"


def _note(memory: dict[str, Any], links: dict[str, list[str]]) -> str:
    fields = {"fleetlore_id": memory["id"]}
    fields |= {n: memory[n] for n in NOTE_FIELDS if memory[n] not in (None, _USUAL.get(n))}
    if memory["metadata"]:
        # As JSON, so that its numbers are read back as numbers.
        fields["metadata"] = json.dumps(memory["metadata"], ensure_ascii=False)
    body = memory["content"]
    if _ACTIVE.search(body) or body != body.strip("\n"):
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
        body, fields["fenced"] = f"{fence}text\n{body}\n{fence}", True
    front = yaml.safe_dump(fields | dict(links), allow_unicode=True, sort_keys=False, width=2**30)
    return f"---\n{front}---\n\n{body}\n"
