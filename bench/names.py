"""How many names the model for them masks, and how much technical text it damages."""

import json
import random
import re
import sysconfig
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
from django.conf import settings

from governance.policy import NEEDS_MODEL, PiiPolicy
from governance.redaction import Kind
from governance.screening import Screen
from inference import names as model
from inference.names import download

_LABELS = {"PERSON": "People", "GPE": "Places"}
_NAMES_ONLY = PiiPolicy(actions={kind: "mask" if kind in NEEDS_MODEL else "off" for kind in Kind})
_PLACEHOLDER = re.compile("«NAME»|«PLACE»")

_A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_A_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("labelled", type=_A_FILE)
@click.argument("chats", nargs=-1, type=_A_FOLDER)
@click.option("--folder", type=_A_FOLDER, help="A model to measure, in place of the default.")
@click.option("--paragraphs", default=1000, show_default=True, help="Of installed packages' docs.")
def names(labelled: Path, chats: tuple[Path, ...], folder: Path | None, paragraphs: int) -> None:
    """Measure the masking of names on LABELLED sentences, folders of CHATS and technical docs."""
    with tempfile.TemporaryDirectory() as scratch:
        settings.NAME_MODEL_DIR = str(folder or scratch)
        if not model.is_installed():
            download.fetch(model.model_folder())
        _masked("Load the model, Ann.")
        _report_labelled(labelled)
        for each in chats:
            _report_chats(each)
        _report_docs(paragraphs)


def _masked(text: str) -> str:
    return Screen("read", _NAMES_ONLY).text(text)


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W\d_]+", _PLACEHOLDER.sub(" ", text)))


def _report_labelled(path: Path) -> None:
    total: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    for sample in json.loads(path.read_text(encoding="utf-8")):
        text = sample["text"]
        gone = _words(text) - _words(_masked(text))
        for span in (span for span in sample["spans"] if span["type"] in _LABELS):
            words = _words(text[span["start"] : span["end"]])
            case = "in lower case" if "".join(words).islower() else "with capitals"
            total[row := f"{_LABELS[span['type']]}, {case}"] += 1
            removed[row] += words <= gone
            gone -= words
    click.echo("Labelled names of which every word is masked")
    for row in sorted(total):
        click.echo(f"  {row}: {removed[row]} of {total[row]}")


def _report_chats(folder: Path) -> None:
    """The speakers' first names are the only ones that are known without labels."""
    said = left = 0
    seconds = []
    for path in sorted(folder.glob("*.json")):
        turns = json.loads(path.read_text(encoding="utf-8"))["turns"]
        speakers = {turn["speaker"].split()[0].capitalize() for turn in turns}
        for text in (turn["text"] for turn in turns):
            if mentions := sum(_words(text)[name] for name in speakers):
                started = time.process_time()
                masked = _masked(text)
                seconds.append(time.process_time() - started)
                said, left = said + mentions, left + sum(_words(masked)[n] for n in speakers)
    click.echo(f"{folder.name}: speakers' first names masked: {said - left} of {said}")
    if seconds:
        click.echo(f"  CPU time for such a turn: {sorted(seconds)[len(seconds) // 2] * 1e3:.0f} ms")


def _report_docs(count: int) -> None:
    readmes = sorted(Path(sysconfig.get_path("purelib")).glob("*.dist-info/METADATA"))
    blocks = {
        block.strip()
        for path in readmes
        for block in path.read_text(encoding="utf-8").split("\n\n")[1:]
    }
    prose = sorted(block for block in blocks if 80 <= len(block) <= 600 and block[0].isalpha())
    sample = random.Random(0).sample(prose, min(count, len(prose)))
    started = time.process_time()
    gone = [_words(text) - _words(_masked(text)) for text in sample]
    pace = (time.process_time() - started) / sum(map(len, sample)) * 1e6
    click.echo(
        f"Paragraphs of packages' READMEs with a mask: {sum(map(bool, gone))} of {len(gone)}"
    )
    click.echo(f"  CPU time for 1,000 characters: {pace:.0f} ms. What was masked in each:")
    for words in sorted(" ".join(each) for each in gone if each):
        click.echo(f"  {words}")
