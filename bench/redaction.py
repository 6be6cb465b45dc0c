"""Redaction, measured from both sides: what it removes, and what it leaves whole."""

import json
import random
import re
import statistics
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

import click

from governance.redaction import Redactor, find, warm_up

LABELS = ("CREDIT_CARD", "PHONE_NUMBER", "IBAN_CODE", "US_SSN", "IP_ADDRESS", "EMAIL_ADDRESS")
# Also sensitive, so masking one is no mistake, but outside the figure.
UNSCORED_LABELS = ("US_DRIVER_LICENSE",)

# Model-labelled: nothing in these sentences is personal data or a credential.
LOOK_ALIKES = {
    "versions": (
        "Upgraded the driver from {version4} to {version4}",
        "Firmware version {version4} fixes the mobile hotspot",
        "pip install numpy=={version} opencv-python=={version4}",
        "Mozilla/5.0 Chrome/{version4} Safari/537.36",
    ),
    "hashes": ("Reverted {sha1}", "image@sha256:{sha256}", "The card view broke in {short_sha}"),
    "UUIDs": ("Run {uuid} failed", "The phone service logged {uuid}", "card {uuid} moved to Done"),
    "timestamps": (
        "The call started at {epoch} and the message left at {epoch_ms}",
        "Card declined at {epoch_ms} (span {epoch_ns})",
        "{iso} worker restarted",
        "Call me on {date} {time}",
    ),
    "dates": ("Phone screen on {eu_date}", "Passport renewed {date}", "Backup {stamp}-{n4} is ok"),
    "ports": ("Listening on 127.0.0.1:{port} and [::1]:{port}", "Open ports {n4} {n4} {n4} {n4}"),
    "references": (
        "Order {n3}-{n7}-{n7} shipped",
        "Call the customer about order #{n10}",
        "Invoice number {n16} is overdue",
        "Ticket {n3}-{n3}-{n4} blocks build {n12}",
        "INV-{n4}-{n7} was paid by card",
    ),
    "amounts": (
        "The card was charged ${money}",
        "The API call took {n7} ns and wrote {n10} bytes",
        "Revenue grew by +{money} to {n3} {n3} {n3} EUR",
        "loss=0.{n16} at ({latitude}, {latitude})",
    ),
    "names with @": (
        "planner@host:{n1} took the lease",
        "npm i left-pad@{version} @types/node@{version}-beta.rc",
        "git clone git@github.com:org/repo{n3}.git",
        "Export icon{n3}@2x.png",
    ),
    "code": (
        "client = Client(api_key=settings.API_KEY, max_tokens={n4})",
        "rows = table[{n1}::{n1}] + std::vector<int>({n3})",
        "psql password=$DB_PASSWORD port={port}",
        "The password is rotated monthly; token budget: {n3}",
    ),
    "unlabelled numbers": ("Saw {n10}", "Saw {n12}", "Saw {n16}", "Saw {n19}"),
}

LONG_TEXTS = {
    "prose": "The deploy went well, so we left early. ",
    "dotted letters": "a.",
    "digits": "1",
    "spaced digits": "1 ",
    "groups of four": "4111 ",
    "e-mail addresses": "ops@example.com ",
    "phone numbers": "+44 20 7946 0958, ",
    "assignments": "password=$A ",
    "commands": "curl -s ",
    "table rows": "| phone | 5550100123 |\n",
}
LONGEST_WRITE = 200_000


@click.command()
@click.argument("labelled", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument(
    "locomo", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--samples", default=500, show_default=True, help="Look-alikes per template.")
def redaction(labelled: Path, locomo: Path | None, samples: int) -> None:
    """Measure redaction on LABELLED sentences, technical look-alikes and a LOCOMO folder."""
    warm_up()
    report_labelled(labelled)
    report_look_alikes(samples)
    if locomo:
        report_chat(locomo)
    report_long_texts()


def report_labelled(path: Path) -> None:
    total: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    harmless = []
    for sample in json.loads(path.read_text(encoding="utf-8")):
        masked = {index for span in find(sample["text"]) for index in range(span.start, span.end)}
        for span in sample["spans"]:
            total[span["type"]] += 1
            removed[span["type"]] += masked.issuperset(range(span["start"], span["end"]))
        if not any(span["type"] in LABELS + UNSCORED_LABELS for span in sample["spans"]):
            harmless.append(sample["text"])

    click.echo("Labelled spans removed to the last character")
    for label in LABELS:
        _share(label, removed[label], total[label])
    _share("all", sum(removed[label] for label in LABELS), sum(total[label] for label in LABELS))
    click.echo("Sentences with no such span left whole")
    _share_whole("all", harmless)


def report_look_alikes(samples: int) -> None:
    click.echo("Technical look-alikes left whole")
    rng = random.Random(0)
    for family, templates in LOOK_ALIKES.items():
        _share_whole(family, [fill(template, rng) for template in templates * samples])


def report_chat(folder: Path) -> None:
    turns = [
        f"{turn['speaker']}: {turn['text']}"
        for path in sorted(folder.glob("*.json"))
        for turn in json.loads(path.read_text(encoding="utf-8"))["turns"]
    ]
    click.echo("LoCoMo turns left whole")
    _share_whole("all", turns)

    click.echo("Median time per turn")
    digit_or_at = re.compile(r"[\d@]")
    _median("no digit or @", (turn for turn in turns if not digit_or_at.search(turn)))
    _median("with a digit or @", filter(digit_or_at.search, turns))
    _median("with values to mask", (f"{turn} ops@example.com, +1 415 555 0100" for turn in turns))


def report_long_texts() -> None:
    click.echo(f"Time for {LONGEST_WRITE:,} characters")
    for name, unit in LONG_TEXTS.items():
        click.echo(f"  {name:<22}{_milliseconds(unit * (LONGEST_WRITE // len(unit))):>8.0f} ms")


def fill(template: str, rng: random.Random) -> str:
    """Replace each `{name}` with a fresh value. `{n7}` is any number of seven digits."""

    def moment(layout: str) -> str:
        return datetime.fromtimestamp(rng.randrange(15 * 10**8, 19 * 10**8), UTC).strftime(layout)

    def number(length: int) -> int:
        return rng.randrange(10 ** (length - 1), 10**length)

    makers: dict[str, Callable[[], object]] = {
        "version": lambda: ".".join(str(rng.randrange(30)) for _ in range(3)),
        "version4": lambda: ".".join(str(rng.randrange(130)) for _ in range(4)),
        "short_sha": lambda: rng.randbytes(6).hex(),
        "sha1": lambda: rng.randbytes(20).hex(),
        "sha256": lambda: rng.randbytes(32).hex(),
        "uuid": lambda: uuid.UUID(bytes=rng.randbytes(16), version=4),
        "epoch": lambda: f"17{number(8)}",
        "epoch_ms": lambda: f"17{number(11)}",
        "epoch_ns": lambda: f"17{number(17)}",
        "iso": lambda: moment(f"%Y-%m-%dT%H:%M:%S.{number(6)}+02:00"),
        "date": lambda: moment("%Y-%m-%d"),
        "eu_date": lambda: moment("%d.%m.%Y"),
        "stamp": lambda: moment("%Y%m%d"),
        "time": lambda: moment("%H:%M"),
        "port": lambda: rng.randrange(1024, 65536),
        "money": lambda: f"{rng.uniform(1, 10**7):,.2f}",
        "latitude": lambda: f"{rng.uniform(-90, 90):+.7f}",
    }
    return re.sub(
        r"\{(?:n(\d+)|(\w+))\}",
        lambda slot: str(number(int(slot[1])) if slot[1] else makers[slot[2]]()),
        template,
    )


def _share(name: str, part: int, whole: int) -> None:
    if whole:
        click.echo(f"  {name:<22}{part:>6} of {whole:<6}{part / whole:>7.1%}")


def _share_whole(name: str, texts: list[str]) -> None:
    _share(name, sum(Redactor().text(text) == text for text in texts), len(texts))


def _median(name: str, texts: Iterable[str]) -> None:
    if times := [_milliseconds(text) for text in texts]:
        click.echo(f"  {name:<22}{statistics.median(times):>8.3f} ms")


def _milliseconds(text: str) -> float:
    started = time.thread_time()
    Redactor().text(text)
    return (time.thread_time() - started) * 1000
