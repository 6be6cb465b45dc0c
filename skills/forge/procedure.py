"""What a cluster's runs have in common: when to act, what to do, and how to tell that it worked."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from memory.indexing.terms import text_terms
from memory.indexing.wording import telling_terms
from memory.models import Memory
from skills.forge.alignment import Told, shared_steps
from skills.forge.placeholders import Placeholders
from skills.forge.reading import phrases
from skills.forge.reading.commands import is_flag, programs_in, words_of
from skills.forge.reading.statements import NOTE_LENGTH, Role, Statement, statements_of
from skills.forge.runs import Run
from skills.forge.symptoms import without_circumstances

_MOST_RUNS = 10
_FEWEST_TERMS = 4
_CORROBORATED = 0.5


class Line(NamedTuple):
    text: str
    quotes: dict[Memory, str]
    """Its sources, each with the words that it rests on."""


@dataclass(frozen=True)
class Procedure:
    when: Line | None
    steps: list[Line]
    check: Line | None
    is_routine: bool = False
    """Whether `when` is a task that was set, rather than something that went wrong."""


class Accounts:
    """The latest runs of a cluster, read side by side."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs[-_MOST_RUNS:]
        notes = (memory.content[:NOTE_LENGTH] for run in self.runs for memory in run.material)
        programs = {program for note in notes for program in programs_in(note)}
        self.told = [statements_of(run, at, programs) for at, run in enumerate(self.runs)]
        self._spread = Counter(t for run in self.told for t in {t for s in run for t in s.terms})
        self._steps = shared_steps(self.told)
        self.placeholders = Placeholders(self.told, self._steps)

    def procedure(self) -> Procedure | None:
        """None if they share no step."""
        steps, checks = list(self._steps), self._steps[:0]
        while steps and 2 * sum(s.role is Role.LOOK for s in steps[-1]) > len(steps[-1]):
            checks.insert(0, steps.pop())
        if not steps:
            steps, checks = checks, []
        if not steps:
            return None
        taken = [statement for told in steps for statement in told]
        acted = [statement for statement in taken if statement.role is Role.ACT] or taken
        before, after = [], []
        for run in self.told:
            places = [statement.place for statement in acted if statement in run] or [len(run)]
            left = [s for s in run if s not in taken and not s.is_aside]
            before += [s for s in left if s.place < min(places)]
            after += [s for s in left if s.place > max(places)]
        # One run's last step is another's check.
        last = [s for s in steps[-1] if s.role is Role.LOOK and s not in acted]
        check = self._check(checks, after) or self._check([], last)
        when, is_routine = self._when(before)
        return Procedure(when, list(map(self._step, steps)), check, is_routine)

    def _is_shared(self, term: str) -> bool:
        return self._spread[term] >= min(len(self.runs), 2)

    def _common_share(self, statement: Statement) -> float:
        """How much of it other runs say too."""
        terms = telling_terms(statement.text)
        others = max(len(self.runs) - 1, 1)
        return sum(self._spread[term] - 1 for term in terms) / others / (len(terms) + 1)

    def _is_on_topic(self, statement: Statement) -> bool:
        return len(self.runs) == 1 or self._common_share(statement) > 0

    def _line(self, text: str, chosen: Statement, sources: Sequence[Statement]) -> Line:
        quotes = {each.memory: each.said for each in sources if each.memory}
        return Line(_sentence(self.placeholders.general(text, chosen.run)), quotes)

    def _step(self, told: Told) -> Line:
        best = max(told, key=lambda statement: self._merit(statement, told))
        if best.role is Role.LOOK and not best.verb:
            return self._line(f"Run `{best.commands[0]}`", best, told)
        return self._line(best.text, best, told)

    def _merit(self, statement: Statement, told: Told) -> tuple[float, ...]:
        """The command as most ran it, in words that say why and that fit any run."""
        words = [word for command in statement.commands for word in words_of(command)]
        used = Counter(w for s in told for w in {w for c in s.commands for w in words_of(c)})
        rare = [word for word in words if 2 * used[word] <= sum(bool(s.commands) for s in told)]
        missing = [w for w in used if 2 * used[w] > len(told) and w not in words]
        general = self.placeholders.blanked(statement)
        odd = [word for word in rare if self.placeholders.is_own(word) or not word.isalpha()]
        kept = [v for v in self.placeholders.own_values(statement) + odd if v in general]
        shared = sum(sum(term in other.terms for other in told) > 1 for term in statement.terms)
        unshared = sum(not self._is_shared(term) for term in statement.terms)
        return (
            bool(words),
            -sum(map(is_flag, rare)) - len(missing) - len(kept),
            -general.count("<>") * bool(words),
            bool(statement.verb) and not phrases.POINTS_BACK.search(statement.text),
            statement.verb != "run",
            shared - 0.4 * unshared - 0.5 * max(_FEWEST_TERMS - len(statement.terms), 0),
        )

    def _when(self, before: list[Statement]) -> tuple[Line | None, bool]:
        """The clearest account of the symptom or, if nothing was wrong, of the task."""
        before = [
            replace(each, text=without_circumstances(each.text, self._is_shared))
            for each in filter(self._is_on_topic, before)
        ]
        seen = [statement for statement in before if statement.role is Role.STATE]
        troubles = [statement for statement in seen if phrases.TROUBLE.search(statement.text)]
        goals = [statement for statement in before if statement.role is Role.GOAL]
        # A run opens with what it met, and only then finds the cause.
        openers = _firsts(seen if troubles or not goals else goals)
        if not openers:
            return None, False
        best = max(
            [*openers, *_firsts(troubles)],
            key=lambda s: self._generality(s) + 0.15 * (s in troubles) + 0.15 * (s in openers),
        )
        causes = [
            each
            for each in troubles
            if (each.run, each.place) == (best.run, best.place + 1)
            and self._common_share(each) >= _CORROBORATED * self._common_share(best)
            and not self.placeholders.own_values(each)
        ]
        text = " ".join(_sentence(each.text) for each in [best, *causes])
        return self._line(text, best, [*openers, *causes, best]), best.role is Role.GOAL

    def _generality(self, statement: Statement) -> float:
        general = self.placeholders.blanked(statement)
        own = self.placeholders.own_values(statement)
        faults = sum(0.5 + 3 * (value in general and not value.isalpha()) for value in own)
        names = re.findall(r"(?<=[a-z] )[A-Z][a-z]+\b", general)
        faults += 2 * sum(map(self.placeholders.is_own, names))
        is_personal = re.search(r"\b(?:I|[Ww]e|us)\b", general)
        faults += 3 * bool(is_personal or phrases.POINTS_BACK.match(statement.text))
        errors = re.findall('["“]([^"“”]+ [^"“”]+)["”]', general)
        is_known = any(all(map(self._is_shared, text_terms(error))) for error in errors)
        return self._common_share(statement) - 0.1 * faults + 0.2 * is_known

    def _check(self, shared: list[Told], after: list[Statement]) -> Line | None:
        """The runs need not agree on it, since most leave it unsaid."""
        results = [s for s in after if s.role is Role.STATE and phrases.WENT_WELL.search(s.text)]
        results = [s for s in results if not phrases.POINTS_BACK.match(s.text) and len(s.terms) > 1]
        looks = [statement for statement in after if statement.role is Role.LOOK]
        lone = [[s] for s in looks + results if self._is_on_topic(s) or s in _firsts(after)]

        def merit(statement: Statement) -> tuple[float, ...]:
            says_what = not statement.verb or bool(
                re.search(r"\b(?:that|is|are)\b", statement.text)
            )
            is_general = not self.placeholders.own_values(statement)
            is_look = statement.role is Role.LOOK
            return (
                bool(statement.commands),
                is_general,
                is_look,
                says_what,
                self._generality(statement),
            )

        lines = []
        for told in shared or sorted(lone, key=lambda told: merit(told[0]))[-1:]:
            best = max(told, key=merit)
            lines.append(
                self._line(best.text if best.verb else f"Expected: {best.text}", best, told)
            )
        quotes = {memory: words for line in lines for memory, words in line.quotes.items()}
        return Line(" ".join(line.text for line in lines), quotes) if lines else None


def _firsts(statements: list[Statement]) -> list[Statement]:
    """Of each run."""
    return list({statement.run: statement for statement in reversed(statements)}.values())[::-1]


def _sentence(text: str) -> str:
    if "```" in text:
        return re.sub(r"\s*(```.*?```)\s*", r"\n\n\1\n\n", text, flags=re.DOTALL).strip()
    return text if text.endswith((".", "?", "。")) else f"{text}."
