"""mem0 beside us, at its best without an LLM: with BM25, spaCy's lemmas and its entity store.

It runs in process, with its default local store and our embedder.
"""

import json
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from bench.conversations import Collection
from bench.sets import DEPTHS, read_sets
from bench.timing import Timings
from fleetlore.embedded.programs import installed

MEM0 = "mem0ai==2.2.1"
_KEYWORDS = "fastembed==0.10.0"
# spaCy's models are not on PyPI.
_FROM_CONDA = ["python=3.11", "pip", "spacy-model-en_core_web_sm=3.8.0"]
_ROOT = Path(__file__).parents[1]

# Its keywords and entities only reorder the nearest vectors: four for each hit that is asked for,
# and at least 60. So the top of a long page can be better than a short page.
_LONG_PAGE = 100
_EXTRAS = ("bm25_score", "entity_boost")

Answers = list[dict[str, Any]]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def mem0(data: Path) -> None:
    """mem0's recall on every set, with its keyword and entity extras."""
    python = _python()
    for name, collections in read_sets(data).items():
        _print_recalls(python, name, collections)


def time_mem0(corpus: Collection) -> Timings:
    (timed,) = _ask(_python(), [corpus], [10])
    timings = Timings()
    timings.milliseconds = [answer["10"]["ms"] for answer in timed]
    return timings


def _print_recalls(python: Path, name: str, collections: list[Collection]) -> None:
    depth = DEPTHS[name]
    answered = _ask(python, collections, [depth, _LONG_PAGE])
    pages = [answer[str(depth)]["hits"] for answers in answered for answer in answers]
    used = {extra: fmean(any(hit[extra] for hit in page) for page in pages) for extra in _EXTRAS}
    if not all(used.values()):
        raise click.ClickException(f"mem0 has gone without an extra: {used}")

    ways = {
        f"a page of {depth}": (depth, ("semantic_score", *_EXTRAS)),
        f"the top of {_LONG_PAGE}": (_LONG_PAGE, ("semantic_score", *_EXTRAS)),
        "the same without entities": (_LONG_PAGE, ("semantic_score", "bm25_score")),
    }
    recalls = {
        way: fmean(
            recall
            for collection, answers in zip(collections, answered, strict=True)
            for recall in _recalls(collection, answers, depth, *how)
        )
        for way, how in ways.items()
    }
    click.echo(f"{MEM0}, {name}, recall@{depth} of {len(pages):,} questions")
    for way, recall in recalls.items():
        click.echo(f"  {way:<28}{recall:.3f}")
    for extra, share in used.items():
        click.echo(f"  {extra} counts on {share:.0%} of the short pages")


def _recalls(
    collection: Collection, answers: Answers, depth: int, page: int, parts: tuple[str, ...]
) -> Iterator[float]:
    # mem0 stores a repeated text once, so that hit counts for every turn that has it.
    holders = defaultdict(list)
    for memory in collection.memories:
        holders[memory["content"]].append(memory)
    for question, answer in zip(collection.questions, answers, strict=True):
        hits = sorted(answer[str(page)]["hits"], key=lambda hit: -sum(hit[p] for p in parts))
        yield question.recall([each for hit in hits[:depth] for each in holders[hit["text"]]])


def _ask(python: Path, collections: list[Collection], pages: list[int]) -> list[Answers]:
    work = [
        {
            "texts": [memory["content"] for memory in each.memories],
            "queries": [question.text for question in each.questions],
            "pages": pages,
        }
        for each in collections
    ]
    with tempfile.TemporaryDirectory() as home:
        # mem0 wants a key for its LLM client even though it never calls it.
        quiet = {"MEM0_TELEMETRY": "False", "MEM0_DIR": home, "OPENAI_API_KEY": "unused"}
        done = subprocess.run(
            [python, "-m", "bench.mem0_side"],
            input=json.dumps(work).encode(),
            stdout=subprocess.PIPE,
            env=os.environ | quiet,
            cwd=_ROOT,
            check=True,
        )
    return list(json.loads(done.stdout))


def _python() -> Path:
    python = installed("mem0", _FROM_CONDA) / "python"
    for_embedder = ["django", "httpx2", "huggingface-hub", "onnxruntime", "regex", "tokenizers"]
    pins = (_ROOT / "constraints.txt").read_text().lower().replace("_", "-").split()
    pinned = [pin for pin in pins if pin.partition("==")[0] in for_embedder]
    # In two steps, since fastembed asks for an older `tokenizers`, which its BM25 does not use.
    for packages in ([MEM0, _KEYWORDS], ["--no-warn-conflicts", *pinned]):
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    return python
