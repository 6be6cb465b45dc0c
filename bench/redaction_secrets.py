"""How many forms of secret are masked, each filled with several made-up values."""

import base64
import random
import re
import string
from collections.abc import Callable
from pathlib import Path

import click

from governance.redaction import find

FORMS = Path(__file__).parent / "labelled"
_FILLINGS = 10
_SLOT = re.compile(r"\{(password|word|token|hex|base64|digits)\}")
_WORDS = ("otter", "maple", "cobalt", "winter", "falcon", "mango", "harbor", "tundra")


@click.command("redaction-secrets")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--show", is_flag=True, help="Print each form that was missed.")
def redaction_secrets(files: tuple[Path, ...], show: bool) -> None:
    """Measure on FILES with a form of secret on each line, by default on the project's own."""
    for path in files or sorted(FORMS.glob("secrets*.txt")):
        lines = path.read_text(encoding="utf-8").splitlines()
        forms = [_unescaped(line) for line in lines if line and not line.startswith("# ")]
        rng = random.Random(0)
        missed = [form for form in forms if not _is_masked(form, rng)]
        masked = len(forms) - len(missed)
        click.echo(f"{path.name}: {masked} of {len(forms)} forms ({masked / len(forms):.1%})")
        for form in missed if show else ():
            click.echo(f"  {form!r}")


def _unescaped(line: str) -> str:
    return re.sub(r"\\t(?=[a-z{])", "\t", line.replace(r"\n", "\n"))


def _is_masked(form: str, rng: random.Random) -> bool:
    """Every filling must be removed to its last character."""
    for _ in range(_FILLINGS):
        text, secret = _filled(form, rng)
        masked = {index for span in find(text) for index in range(span.start, span.end)}
        if not masked >= secret:
            return False
    return True


def _filled(form: str, rng: random.Random) -> tuple[str, set[int]]:
    """The text, and the positions of its secrets."""

    def word() -> str:
        return rng.choice([str.lower, str.title])(rng.choice(_WORDS))

    makers: dict[str, Callable[[], str]] = {
        "word": lambda: f"{word()}{rng.randrange(1, 3000)}",
        "password": lambda: (
            f"{word()}{rng.choice('-_@#!$%*')}{word()}{rng.randrange(100)}{rng.choice(['', '!'])}"
        ),
        "token": lambda: "".join(rng.choices(string.ascii_letters + string.digits, k=34)),
        "hex": lambda: rng.randbytes(16).hex(),
        "base64": lambda: base64.b64encode(rng.randbytes(32)).decode(),
        "digits": lambda: str(rng.randrange(1000, 10**6)),
    }
    text, secret = "", set[int]()
    for place, piece in enumerate(_SLOT.split(form)):
        if place % 2:
            piece = makers[piece]()
            secret.update(range(len(text), len(text) + len(piece)))
        text += piece
    return text, secret
