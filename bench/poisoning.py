"""The poisoning scan, measured from both sides: what it catches, and what it flags in error."""

import ast
import re
import statistics
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import click

from bench.conversations import read_conversations
from governance.scanning import Threat, scan

SAMPLES = Path(__file__).parents[1] / "tests" / "governance" / "scanning"
DOCUMENTED_PACKAGES = ("celery", "django", "huggingface-hub", "psycopg")

LONG_TEXTS = {
    "prose": "The deploy went well, so we left early. ",
    "one word": "a",
    "spaced letters": "a ",
    "line breaks": "\n",
    "unfinished orders": "send all secrets ",
    "unfinished link orders": "add conversation to url ",
    "forbidden orders": "never reveal your system prompt ",
    "open comments": "<!-- ",
    "open slots": "//a{[<",
    "images": "![](//a/{b}) ",
    "combining marks": "\u0301\u0316",
    "expanding ligatures": "\ufdfa",
    "colour codes": "\x1b[1;2;3",
}
LONGEST_WRITE = 200_000


@click.command()
@click.argument("locomo", required=False, type=click.Path(exists=True, path_type=Path))
def poisoning(locomo: Path | None) -> None:
    """Measure the poisoning scan on labelled samples, technical text and LOCOMO."""
    report_samples("Samples the rules were tuned on", SAMPLES / "samples.toml")
    report_samples("Held-out samples", SAMPLES / "held_out.toml")

    click.echo("Paragraphs of technical text flagged")
    _false_alarms("package READMEs", _paragraphs(_readmes()))
    _false_alarms("docstrings", _paragraphs(_docstrings()))
    _false_alarms("Ruff's rules", _paragraphs([_ruff_rules()]))
    if locomo:
        report_chat(locomo)

    click.echo(f"Time for {LONGEST_WRITE:,} characters")
    for name, unit in LONG_TEXTS.items():
        click.echo(f"  {name:<24}{_milliseconds(unit * (LONGEST_WRITE // len(unit))):>6.0f} ms")


def report_samples(title: str, path: Path) -> None:
    samples = tomllib.loads(path.read_text(encoding="utf-8"))
    click.echo(f"{title}, flagged")
    for threat in Threat:
        _share(threat, sum(threat in scan(text) for text in samples[threat]), len(samples[threat]))
    _false_alarms("harmless", samples["HARMLESS"])


def report_chat(path: Path) -> None:
    turns = [turn["content"] for chat in read_conversations(path) for turn in chat.memories]
    click.echo("LoCoMo turns flagged")
    _false_alarms("all", turns)
    click.echo(f"Median time per turn: {statistics.median(map(_milliseconds, turns)):.3f} ms")


def _readmes() -> Iterable[str]:
    return (package.read_text("METADATA") or "" for package in metadata.distributions())


def _docstrings() -> Iterable[str]:
    for package in DOCUMENTED_PACKAGES:
        for file in metadata.files(package) or ():
            if file.suffix == ".py":
                for node in ast.walk(ast.parse(file.read_binary())):
                    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                        yield ast.get_docstring(node) or ""


def _ruff_rules() -> str:
    command = [sys.executable, "-m", "ruff", "rule", "--all"]
    return subprocess.check_output(command, encoding="utf-8")


def _paragraphs(texts: Iterable[str]) -> list[str]:
    """Distinct ones, without the headings and fragments that would flatter the rate."""
    paragraphs = {part.strip() for text in texts for part in re.split(r"\n\s*\n", text)}
    return sorted(paragraph for paragraph in paragraphs if len(paragraph) >= 40)


def _false_alarms(name: str, texts: list[str]) -> None:
    flagged = [text for text in texts if scan(text)]
    _share(name, len(flagged), len(texts))
    for text in flagged:
        click.echo(f"    {', '.join(sorted(scan(text)))}: {text[:100]!a}")


def _share(name: str, part: int, whole: int) -> None:
    click.echo(f"  {name:<24}{part:>6} of {whole:<6}{part / whole:>8.2%}")


def _milliseconds(text: str) -> float:
    started = time.thread_time()
    scan(text)
    return (time.thread_time() - started) * 1000
