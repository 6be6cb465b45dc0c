"""Writes a cluster up as a skill whose every line cites its evidence."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from governance import consulting
from inference.errors import ModelUnavailable, warn_of
from memory.indexing.terms import text_terms
from memory.models import Memory
from skills.forge.clustering import Cluster
from skills.forge.llm_wording import worded
from skills.forge.naming import description_of, fitting, title_of
from skills.forge.placeholders import Placeholders
from skills.forge.procedure import Accounts, Line, Procedure
from skills.policy import factory_settings
from skills.scanning.report import MOST_CITES

_QUOTE_LENGTH = 300
_NO_CHECK = "The runs name no check of their own. "


@dataclass(frozen=True)
class Draft:
    title: str
    description: str
    procedure: Procedure
    placeholders: Placeholders
    keywords: list[str]
    by_llm: bool

    @cached_property
    def _quotes(self) -> dict[Memory, str]:
        """Each line's first source comes before any line's second, as far as there is room."""
        lines = filter(None, [*self.procedure.steps, self.procedure.when, self.procedure.check])
        ranked = [(at, *quote) for line in lines for at, quote in enumerate(line.quotes.items())]
        quotes: dict[Memory, str] = {}
        for at, memory, words in sorted(ranked, key=lambda each: each[0]):
            if at == 0 or len(quotes) < MOST_CITES:
                quotes.setdefault(memory, words)
        return quotes

    @cached_property
    def sources(self) -> list[Memory]:
        """Numbered in the order in which a card lists them."""
        return sorted(self._quotes, key=lambda memory: memory.id)

    def markdown(self, cluster: Cluster) -> str:
        worked = f"This worked in {len(cluster.runs)} runs, by {len(cluster.agents)} agents."
        quotes = (
            " ".join(self._quotes[memory].replace("```", "`").split()) for memory in self.sources
        )
        evidence = [f"- [{n}] {_shortened(quote)}" for n, quote in enumerate(quotes, 1)]
        blocks = [f"# {self.title}", *self._sections(), "## Evidence", worked, "\n".join(evidence)]
        return "\n\n".join(blocks) + "\n"

    def _sections(self) -> Iterator[str]:
        when, check = self.procedure.when, self.procedure.check
        steps = [self._item(f"{n}.", step) for n, step in enumerate(self.procedure.steps, 1)]
        yield from ("## When to use it", self._cited(when) if when else self.description)
        yield from ("## Steps", "\n".join(steps))
        lines = filter(None, [when, *self.procedure.steps, check])
        if used := self.placeholders.used_in(" ".join(line.text for line in lines)):
            yield "Put in your own values:"
            yield "\n".join(f"- `<{p.name}>`, such as `{'` or `'.join(p.examples)}`" for p in used)
        yield "## Check the result"
        if check:
            yield self._cited(check)
        elif when and not self.procedure.is_routine:
            yield f"{_NO_CHECK}Confirm that this no longer happens: {when.text}"
        else:
            yield f"{_NO_CHECK}Confirm that each step ended without an error."

    def _cited(self, line: Line) -> str:
        numbers = (n for n, memory in enumerate(self.sources, 1) if memory in line.quotes)
        return (
            line.text + ("\n\n" if "\n" in line.text else " ") + "".join(f"[{n}]" for n in numbers)
        )

    def _item(self, marker: str, step: Line) -> str:
        # Indented whole, so that a step's own fences stay inside it.
        return f"{marker} {textwrap.indent(self._cited(step), ' ' * (len(marker) + 1)).strip()}"


def _shortened(quote: str) -> str:
    return textwrap.shorten(quote, _QUOTE_LENGTH, placeholder=" …")


def draft(cluster: Cluster) -> Draft | None:
    """In the strong tier's wording if that holds up, or else in the agents' own.

    None if the runs share no step.
    """
    accounts = Accounts(cluster.runs)
    if (procedure := accounts.procedure()) is None:
        return None
    keywords, limit = keywords_of(cluster), factory_settings.current().description_max_bytes
    if consulting.tiers() is not None:
        try:
            title, description, written = worded(accounts, procedure)
        except ModelUnavailable as error:
            warn_of(error)
        else:
            description = fitting([description, title], limit)
            return Draft(title, description, written, accounts.placeholders, keywords, by_llm=True)
    title = title_of(procedure, set(cluster.terms), keywords)
    description = description_of(title, procedure, limit)
    return Draft(title, description, procedure, accounts.placeholders, keywords, by_llm=False)


def keywords_of(cluster: Cluster) -> list[str]:
    """The cluster's commonest terms as whole words, in the order in which they are first used."""
    wanted = set(cluster.terms)
    notes = (memory.content[:1000] for run in cluster.runs[:3] for memory in run.material)
    words: dict[str, str] = {}
    for word in re.findall(r"[^\W_]{3,30}", " ".join(notes).lower()):
        for term in wanted & text_terms(word).keys():
            words.setdefault(term, word)
    return list(dict.fromkeys(words.values()))[:8] or [term[:30] for term in cluster.terms[:8]]
