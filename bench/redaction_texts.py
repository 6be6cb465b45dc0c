"""What is masked in other people's documents. Only a reader can tell which masks are false."""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from governance.redaction import find, merge

_DOCUMENT = re.compile(
    r"(?i)(?:METADATA|(?:README|NEWS|CHANGE|HISTORY|RELEASE|FAQ)[\w.-]*(?<!\.py)(?<!\.pyc)|.*\.(?:md|rst|pod))(?:\.gz)?"
)
_BLANK_LINE = re.compile(r"\n\s*\n")
_CONTEXT = 50


@click.command("redaction-texts")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--part", type=click.IntRange(0, 2), help="Read one third of the folders.")
@click.option("--most", default=200, show_default=True, help="Paragraphs from each file.")
@click.option("--show", is_flag=True, help="Print each mask with the text around it.")
def redaction_texts(paths: tuple[Path, ...], part: int | None, most: int, show: bool) -> None:
    """Count the masks in the READMEs, changelogs and other documents under PATHS."""
    paragraphs = {
        paragraph
        for path in _documents(paths)
        if part is None or _part_of(path) == part
        for paragraph in _BLANK_LINE.split(_read(path))[:most]
    }
    masks: Counter[str] = Counter()
    for paragraph in sorted(paragraphs):
        for start, end, kind in merge(find(paragraph)):
            masks[kind] += 1
            if show:
                lead, tail = paragraph[:start][-_CONTEXT:], paragraph[end : end + _CONTEXT]
                click.echo(" ".join(f"{kind} {lead}⟦{paragraph[start:end]}⟧{tail}".split()))
    click.echo(f"{len(paragraphs):,} distinct paragraphs, {masks.total():,} masks")
    for kind, count in masks.most_common():
        click.echo(f"  {kind:<14}{count:>7,}")


def _documents(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_file():
            yield path
        yield from (it for it in path.rglob("*") if _DOCUMENT.fullmatch(it.name) and it.is_file())


def _part_of(path: Path) -> int:
    """A package's files stay together, since they repeat one another."""
    return zlib.crc32(path.parent.name.encode()) % 3


def _read(path: Path) -> str:
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")
