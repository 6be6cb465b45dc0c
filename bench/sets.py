"""The open sets by real people, read from one folder: `locomo/`, `realtalk/` and `passages/`."""

import json
from dataclasses import replace
from pathlib import Path

import click

from bench.conversations import Collection, Question, read_conversations

DEPTHS = {"locomo": 10, "realtalk": 10, "passages": 5}
"""How many hits each set's recall is measured on."""

KEEP = click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="A data folder to use again, so that the sets are loaded only once.",
)


def read_sets(data: Path) -> dict[str, list[Collection]]:
    found = {name: read_conversations(data / name) for name in ("locomo", "realtalk")}
    found["passages"] = list(map(_passages, sorted((data / "passages").glob("*.json"))))
    return {
        name: [replace(each, name=f"{name}-{each.name}") for each in collections]
        for name, collections in found.items()
    }


def _passages(file: Path) -> Collection:
    content = json.loads(file.read_bytes())
    memories = [
        {"content": f"{each['title']}: {each['text']}", "metadata": {"turn": each["id"]}}
        for each in content["passages"]
    ]
    questions = [
        Question(each["question"], "two-hop", frozenset(each["evidence"]))
        for each in content["questions"]
    ]
    return Collection(file.stem, memories, questions)
