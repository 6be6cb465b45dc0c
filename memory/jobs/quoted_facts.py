"""Standalone facts out of a longer text, by an LLM. Each must quote the words that it rests on."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from core.errors import RefusedByPolicy
from core.schema import Text
from governance import scanning
from governance.screening import Screen
from inference.llm import Task
from memory.indexing.terms import text_terms

GuessedType = Literal["fact", "episode", "decision", "preference", "task", "plan", "action"]

# The answer holds a piece twice, as quotes and as facts, and must fit its own limit.
PIECE_TOKENS = 600
_ANSWER_TOKENS = 2500
_FEWEST_TERMS = 3
_SUPPORTED_SHARE = 0.5
_TOLD_SHARE = 0.6
_NUMBER = re.compile(r"\d+")


class Fact(BaseModel):
    quote: Annotated[str, Text(2000)]
    content: Annotated[str, Text(1000)]
    memory_type: GuessedType


class Facts(BaseModel):
    facts: Annotated[list[Fact], Field(max_length=30)]


def task(purpose: str, focus: str | None = None) -> Task[Facts]:
    instructions = (
        "List the facts in the text that are worth remembering. For each, copy into `quote` the "
        "sentence that states it, word for word. Then write `content`: one sentence in the text's "
        "language that can be understood alone, with names in place of pronouns. Add nothing "
        "that the text does not say. Greetings and status noise hold no facts."
    )
    if focus:
        instructions += f" Prefer facts about this topic: {focus!r}"
    return Task(purpose, "strong", instructions, Facts, max_tokens=_ANSWER_TOKENS)


def says_something(text: str) -> bool:
    return len(text_terms(text)) >= _FEWEST_TERMS


def sound_facts(answer: Facts, text: str, *, fewest_terms: int = _FEWEST_TERMS) -> list[Fact]:
    """Those that the text bears out and that the tenant's policy lets in, masked."""
    source, known, facts = _plain(text), text_terms(text).keys(), {}
    for fact in answer.facts:
        terms = text_terms(fact.content).keys()
        is_supported = len(terms & known) >= _SUPPORTED_SHARE * len(terms)
        is_supported &= _numbers(fact.content) <= _numbers(text)
        if not (is_supported and len(terms) >= fewest_terms and _plain(fact.quote) in source):
            continue
        try:
            content, quote = map(Screen("write").text, (fact.content.strip(), fact.quote.strip()))
        except RefusedByPolicy:
            continue
        if not scanning.scan(content):
            facts[content] = Fact.model_construct(
                quote=quote, content=content, memory_type=fact.memory_type
            )
    return list(facts.values())


def is_told_by(facts: list[Fact], statement: str) -> bool:
    """Whether the facts that quote a statement have most of its words, and all of its numbers."""
    plain, terms = _plain(statement), text_terms(statement).keys()
    told = " ".join(
        f.content for f in facts if _plain(f.quote) in plain or plain in _plain(f.quote)
    )
    has_words = len(terms & text_terms(told).keys()) >= _TOLD_SHARE * len(terms)
    return bool(told) and has_words and _numbers(statement) <= _numbers(told)


def _numbers(text: str) -> set[str]:
    return {number.lstrip("0") for number in _NUMBER.findall(text)}


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
