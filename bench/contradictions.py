"""How many stale statements are retired, and how many true ones."""

import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import click

from inference import configured
from inference.entailment import Entailment
from knowledge.facts.comparison import Verdict, compare_with

_FOLDER = Path(__file__).parent / "pairs"
_OUTCOMES = {Verdict.REPLACES: "retired", Verdict.UNCLEAR: "flagged"}


class Pair(NamedTuple):
    label: str
    """`stale` or `both_true`."""
    kind: str
    old: str
    new: str
    set_name: str


def load_pairs(held_out: bool) -> list[Pair]:
    files = sorted(_FOLDER.glob("*_held_out.toml" if held_out else "*_open.toml"))
    return [
        Pair(**pair, set_name=file.stem.partition("_")[0])
        for file in files
        for pair in tomllib.loads(file.read_text())["pairs"]
    ]


@click.command()
@click.option("--held-out", is_flag=True, help="Score the pairs that were kept aside.")
def contradictions(held_out: bool) -> None:
    """Compares model-labelled pairs by rules alone, and with the entailment model."""
    pairs = load_pairs(held_out)
    _report("Rules alone", pairs, None)
    if model := configured.entailment():
        model.fetch()
        _report(f"With {model}", pairs, model)


def _report(title: str, pairs: list[Pair], model: Entailment | None) -> None:
    rows: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        outcome = _OUTCOMES.get(compare_with(pair.old, pair.new, model=model).verdict, "left")
        for kind in ("(all)", f"(set {pair.set_name})", pair.kind):
            rows[pair.label, kind][outcome] += 1
    click.echo(f"\n{title}\n{'':24}   pairs retired flagged    left")
    for (label, kind), row in sorted(rows.items()):
        counts = "".join(f"{row[outcome]:8}" for outcome in ("retired", "flagged", "left"))
        share = row["retired"] / row.total()
        click.echo(f"{label:11}{kind:13}{row.total():8}{counts}{share:8.1%} retired")
