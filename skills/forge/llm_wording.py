"""The strong tier words a procedure, and is held to what the local method promises."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, NamedTuple

from django.conf import settings
from pydantic import BaseModel, Field

from core.errors import RefusedByPolicy
from core.schema import Text
from core.sentences import sentences
from governance import consulting, scanning
from governance.screening import Screen
from inference.errors import BadAnswer
from inference.llm import Task
from memory.indexing.terms import text_terms
from memory.models import Memory
from skills.forge.naming import MAX_TITLE
from skills.forge.placeholders import PLACEHOLDER
from skills.forge.procedure import Accounts, Line, Procedure
from skills.forge.reading import phrases
from skills.forge.reading.commands import CODE
from skills.forge.reading.statements import Role, statements_in

_NOTE_LENGTH = 1500
_MOST_STEPS = 15
_MOST_NOTES = 60
_SUPPORTED_SHARE = 0.3


class Cited(BaseModel):
    text: Annotated[str, Text(2 * _NOTE_LENGTH)]
    sources: Annotated[list[int], Field(min_length=1, max_length=50)]


class Prose(BaseModel):
    title: Annotated[str, Text(MAX_TITLE)]
    description: Annotated[str, Text(600)]
    when: Cited | None = None
    steps: Annotated[list[Cited], Field(min_length=1, max_length=_MOST_STEPS)]
    check: Cited | None = None


WRITE_UP = Task(
    "forge",
    "strong",
    "The numbered notes come from runs that solved the same problem. Write one procedure from "
    "them, in their language: a short title; a description in whole sentences that says what it "
    "does and when to use it; `when`, the symptom or task; the steps that several runs share, in "
    "order, as instructions; and `check`, how to tell that it worked. Symptoms, failed attempts "
    "and asides are not steps. Keep commands exactly, in backticks, with a <placeholder> for each "
    "value that differs between runs. Give each part the numbers of all the notes that it rests "
    "on, and add nothing that they do not say.",
    Prose,
    max_tokens=2000,
)


class Worded(NamedTuple):
    title: str
    description: str
    procedure: Procedure


def worded(accounts: Accounts, local: Procedure) -> Worded:
    """Where it gives no symptom or no check, those of `local` stay."""
    each = _MOST_NOTES // len(accounts.runs)
    material = (memory for run in accounts.runs for memory in run.material[-each:])
    notes = sorted(set(material), key=lambda memory: memory.id)
    numbered = (
        f"[{number}] (run {min(_runs_with(accounts, memory)) + 1}) {memory.content[:_NOTE_LENGTH]}"
        for number, memory in enumerate(notes, 1)
    )
    with consulting.in_request():
        prose = consulting.consult(WRITE_UP, "\n\n".join(numbered), timeout=settings.LLM_TIMEOUT)
    _require_sound(prose)

    when, check = (part and _line(accounts, part, notes) for part in (prose.when, prose.check))
    steps = [_line(accounts, step, notes) for step in prose.steps]
    steps = [step for step in steps if _is_shared(accounts, step) and not _is_symptom(step)]
    if not steps:
        raise BadAnswer("The LLM wrote no step that the runs share.")
    if any(_is_reversed(accounts, *pair) for pair in pairwise(steps)):
        raise BadAnswer("The LLM put the steps in another order than the runs.")
    procedure = replace(local, when=when or local.when, steps=steps, check=check or local.check)
    return Worded(" ".join(prose.title.split()), " ".join(prose.description.split()), procedure)


def _require_sound(prose: Prose) -> None:
    parts = filter(None, [prose.when, *prose.steps, prose.check])
    written = "\n".join([prose.title, prose.description, *(part.text for part in parts)])
    try:
        is_sound = Screen("write").text(written) == written and not scanning.scan(written)
    except RefusedByPolicy:
        is_sound = False
    if not is_sound:
        raise BadAnswer("The LLM's draft was suspect, or held personal data.")
    is_cut = any(
        text.rstrip().endswith(("…", "...", ",")) for text in (prose.title, prose.description)
    )
    if is_cut or re.search(r"[a-z]\s*$", prose.description):
        raise BadAnswer("The LLM's title or description breaks off.")


def _line(accounts: Accounts, part: Cited, notes: Sequence[Memory]) -> Line:
    if not all(1 <= number <= len(notes) for number in part.sources):
        raise BadAnswer("The LLM cited a memory that it was not given.")
    cited = [notes[number - 1] for number in part.sources]
    source = " ".join(memory.content[:_NOTE_LENGTH] for memory in cited)
    stated = PLACEHOLDER.sub(" ", part.text)
    terms, known = text_terms(stated).keys(), text_terms(source).keys()
    is_invented = any(
        word not in source for code in CODE.findall(stated) for word in re.findall(r"[\w-]+", code)
    )
    if is_invented or len(terms & known) < _SUPPORTED_SHARE * len(terms):
        raise BadAnswer("The LLM wrote a step that its sources do not bear out.")

    def overlap(sentence: str) -> int:
        return len(terms & text_terms(sentence).keys())

    quotes = {m: max(sentences(m.content[:_NOTE_LENGTH]), key=overlap, default="") for m in cited}
    text = part.text.strip()
    for run in sorted({run for memory in cited for run in _runs_with(accounts, memory)}):
        text = accounts.placeholders.general(text, run)
    return Line(text, {memory: quote for memory, quote in quotes.items() if overlap(quote)})


def _runs_with(accounts: Accounts, memory: Memory) -> set[int]:
    return {at for at, run in enumerate(accounts.runs) if memory in run.material}


def _is_shared(accounts: Accounts, step: Line) -> bool:
    runs = {run for memory in step.quotes for run in _runs_with(accounts, memory)}
    return len(runs) >= min(len(accounts.runs), 2)


def _is_reversed(accounts: Accounts, step: Line, following: Line) -> bool:
    """Whether the runs that have both mostly wrote all of the second before any of the first."""
    votes = 0
    for run in accounts.runs:
        first, second = (
            [at for at, m in enumerate(run.material) if m in line.quotes]
            for line in (step, following)
        )
        if first and second:
            votes += 1 if max(second) < min(first) else -1
    return votes > 0


def _is_symptom(step: Line) -> bool:
    is_state = all(statement.role is Role.STATE for statement in statements_in(step.text))
    return is_state and bool(phrases.TROUBLE.search(step.text))
