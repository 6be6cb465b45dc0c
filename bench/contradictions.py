"""How many stale statements are retired or marked, and how many true ones."""

import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import click

from inference import configured
from knowledge.facts.comparison import Verdict, compare

_FOLDER = Path(__file__).parent / "pairs"
_OUTCOMES = ["retired", "likely", "suspected", "left"]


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
    """Compares model-labelled pairs in process. What is likely or suspected is marked."""
    if model := configured.entailment():
        model.fetch()
    outcomes = dict(zip([*Verdict, None], _OUTCOMES, strict=True))
    rows: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for pair in load_pairs(held_out):
        finding = compare(pair.old, pair.new)
        for kind in ("(all)", f"(set {pair.set_name})", pair.kind):
            rows[pair.label, kind][outcomes[finding and finding.verdict]] += 1
    click.echo(f"{'':24}     pairs" + "".join(f"{outcome:>10}" for outcome in _OUTCOMES))
    for (label, kind), row in sorted(rows.items()):
        shares = "".join(f"{row[outcome] / row.total():10.1%}" for outcome in _OUTCOMES)
        click.echo(f"{label:11}{kind:13}{row.total():10}{shares}")
