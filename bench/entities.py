"""Each line of a set is a text with its names marked as `[name|type]`.

After ` => ` come its relations, as `source > relation > target`, with `; ` between them.
"""

import re
from collections import Counter
from pathlib import Path

import click

from knowledge.entities.extraction import extract
from memory.mentions.names import name_key

_SETS = Path(__file__).with_name("labelled")
_MARK = re.compile(r"\[([^|\]]+)\|(\w+)\]")
_MEASURES = ("names", "names with their type", "relations")

Findings = list[set[tuple[str, ...]]]


def _findings(types: dict[str, str], relations: list[tuple[str, str, str]]) -> Findings:
    return [{(key,) for key in types}, {*types.items()}, {*relations}]


def _compare(line: str) -> tuple[Findings, Findings]:
    """What is labelled, and what is found."""
    marked, _, stated = line.partition(" => ")
    triples = (each.split(" > ") for each in stated.split("; ") if each)
    relations = [(name_key(source), verb, name_key(target)) for source, verb, target in triples]
    labelled = {name_key(name): type for name, type in _MARK.findall(marked)}
    found = extract(_MARK.sub(r"\1", marked))
    types = {key: name.type.value for key, name in found.names.items()}
    return _findings(labelled, relations), _findings(types, found.relations)


@click.command()
@click.option("--errors", is_flag=True, help="List the mistakes, on the tuning set only.")
def entities(errors: bool) -> None:
    """Precision and recall of entity extraction."""
    for name in ("entities", "entities_held_out"):
        text = (_SETS / f"{name}.txt").read_text("utf-8")
        lines = [line for line in text.splitlines() if not line.startswith("#")]
        counts = {measure: Counter[str]() for measure in _MEASURES}
        for line in lines:
            for measure, wanted, found in zip(_MEASURES, *_compare(line), strict=True):
                counts[measure].update(
                    wanted=len(wanted), found=len(found), hit=len(wanted & found)
                )
                if errors and name == "entities" and measure != "names" and wanted != found:
                    click.echo(f"missed {sorted(wanted - found)}, wrong {sorted(found - wanted)}")
        click.echo(f"{name}: {len(lines)} texts")
        for measure, count in counts.items():
            precision, recall = count["hit"] / count["found"], count["hit"] / count["wanted"]
            click.echo(
                f"  {measure} ({count['wanted']}): precision {precision:.2f}, recall {recall:.2f}"
            )
