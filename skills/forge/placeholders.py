"""Puts a placeholder wherever the runs each had a value of their own."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations, count, pairwise

from skills.forge.alignment import Told
from skills.forge.reading import commands
from skills.forge.reading.commands import CODE, is_flag, words_of
from skills.forge.reading.statements import Statement

PLACEHOLDER = re.compile(r"<[a-z][a-z0-9-]*>")

_KINDS = """
    account app application branch bucket certificate channel cluster collection column consumer
    container customer dag dashboard database deployment directory domain environment file flag
    folder function group host image incident index instance invoice job key model module namespace
    node order package partition pid pipeline pod port process profile project queue region release
    repo repository revision role runner schema secret server service session slot stack table tag
    task tenant test ticket topic user vendor version volume worker workspace zone
""".split()  # noqa: SIM905
_SHAPES = {
    "url": r"\w+://.*",
    "email": r"\S+@\S+\.\w+",
    "date": r"\d{4}-\d\d-\d\d.*",
    "address": r"\d+(?:\.\d+){3}(?:[:/]\d+)?",
    "version": r"v?\d+(?:\.\d+)+\S*",
    "size": r"\d+ ?[KMGT]i?B?|\d+[kmg]b?",
    "duration": r"\d+(?:ms|s|h|d)",
    "domain": r"[\w.-]+\.(?:com|org|net|io|dev|example)",
    "host": r"[\w.-]+\.(?:internal|local)",
    "path": r"[.~]*/.*|.*/.*\.\w+|.*/",
    "file": r"[\w.-]+\.[a-z]{1,5}",
    "message": r".* .*",
}
_VAGUE_SHAPES = {
    "number": r"[\d.,]+%?",
    "id": r"(?=.*\d)(?:[0-9a-f-]{6,}|[A-Z]+-\d+|[a-z]+[-_](?=\w*\d)\w{6,})",
}
_NEVER_GENERAL = ("id", "date")
_SHORT_FLAGS = {"-n": "namespace", "-m": "message", "-p": "port", "-u": "user", "-h": "host"}
_VALUE = re.compile(r"(?<![\w<«])[\w/~](?:[\w./@:+-]*[\w/])?%?")
_PARTS = re.compile(r"""([=:/(),;@"']+)""")
_BEGUN = re.compile(r"([\w./-]+[=/:]|\bv)`<")
_BEFORE_A_NAME = ("on", "of", "in", "for", ".")
_QUALITY = re.compile("(?:ed|ing|al|le|ous|ive|new|old|same|bad|first|last)$")
_ODD = re.compile(r"\d|\w[_./@]\w|[a-z][A-Z]")


@dataclass(eq=False)
class Placeholder:
    values: set[tuple[int, str]] = field(default_factory=set)
    """Each with the run that had it."""
    hints: list[str] = field(default_factory=list)
    name: str = ""

    @property
    def examples(self) -> list[str]:
        return list(dict.fromkeys(value for _, value in sorted(self.values)))[:2]


class Placeholders:
    def __init__(self, runs: Sequence[Sequence[Statement]], steps: Sequence[Told]) -> None:
        self._texts = [" . ".join(statement.said for statement in run) for run in runs]
        self._all: list[Placeholder] = []
        self._spread = Counter(w for text in self._texts for w in {*_VALUE.findall(text.lower())})
        self._kinds = [dict(_named_things(text)) for text in self._texts]
        compared = [*steps, [run[0] for run in runs if run]]
        for told in compared:
            for one, other in combinations(told, 2):
                for mine, yours, hint in self._differences(one, other):
                    self._join({(one.run, mine), (other.run, yours)}, hint)
        for (a, ours), (b, theirs) in combinations(enumerate(self._kinds), 2):
            for mine in filter(self.is_own, ours):
                for yours in filter(self.is_own, theirs):
                    if ours[mine] == theirs[yours] and not (
                        self._of(a, mine) and self._of(b, yours)
                    ):
                        self._join({(a, mine), (b, yours)}, "")
        for statement in chain(*compared):
            for value in filter(self.is_own, _VALUE.findall(statement.text)):
                if _shape(value) in _NEVER_GENERAL and not self._of(statement.run, value):
                    self._join({(statement.run, value)}, "")

    def is_own(self, word: str) -> bool:
        return len(self._texts) > 1 and self._spread[word.lower()] <= 1

    def own_values(self, statement: Statement) -> list[str]:
        """Names and numbers that no other run has, outside its commands."""
        return list(filter(self.is_own, self._values(statement)))

    def _values(self, statement: Statement, *, in_commands: bool = False) -> list[str]:
        prose = statement.text
        for command in () if in_commands else statement.commands:
            prose = prose.replace(command, "")
        things = self._kinds[statement.run]
        return [word for word in _VALUE.findall(prose) if _ODD.search(word) or word in things]

    def _differences(self, one: Statement, other: Statement) -> Iterator[tuple[str, str, str]]:
        for ours in one.commands:
            for theirs in other.commands:
                if commands.likeness(ours, theirs):
                    yield from (
                        each
                        for each in _differing_arguments(ours, theirs)
                        if self._are_values(*each)
                    )
        mine, yours = (
            [
                v
                for v in self._values(a, in_commands=not b.commands)
                if v not in self._values(b, in_commands=True)
                and (self.is_own(v) or (a.verb and _shape(v)))
            ]
            for a, b in [(one, other), (other, one)]
        )
        # A count in a symptom is nothing that a reader would fill in.
        for value in (v for v in mine if one.verb or _shape(v) != "number"):
            if alike := next((v for v in yours if _kind(one, value) == _kind(other, v)), None):
                yours.remove(alike)
                yield value, alike, _stem(value) if _stem(value) == _stem(alike) else ""
        for key, value in re.findall(r"(\w+)=([\w.-]*\w)", one.text):
            if (found := re.search(rf"\b{key}=([\w.-]*\w)", other.text)) and found[1] != value:
                yield value, found[1], key

    def _are_values(self, one: str, other: str, hint: str) -> bool:
        """Not `head` and `heads`, nor two plain words that several runs use."""
        if hint or not (one + other).isalpha():
            return True
        return one.rstrip("s") != other.rstrip("s") and (self.is_own(one) or self.is_own(other))

    def _of(self, run: int, value: str) -> Placeholder | None:
        return next((each for each in self._all if (run, value) in each.values), None)

    def _join(self, values: set[tuple[int, str]], hint: str) -> None:
        joined = Placeholder(values, [hint] if hint else [])
        for known in [each for each in self._all if each.values & values]:
            joined.values, joined.hints = joined.values | known.values, known.hints + joined.hints
            self._all.remove(known)
        self._all.append(joined)

    def general(self, text: str, run: int) -> str:
        """The text, with a placeholder for each of that run's values."""

        def filled(piece: str, mark: str) -> str:
            return self._replaced(piece, run, lambda each: f"{mark}<{self._name(each)}>{mark}")

        pieces = zip(CODE.split(text), [*CODE.findall(text), ""], strict=True)
        return "".join(
            _BEGUN.sub(r"`\1<", filled(prose, "`")) + filled(code, "") for prose, code in pieces
        )

    def blanked(self, statement: Statement) -> str:
        """With `<>` for each, so that one which is only considered takes up no name."""
        return self._replaced(statement.text, statement.run, lambda _: "<>")

    def _replaced(self, text: str, run: int, shown: Callable[[Placeholder], str]) -> str:
        known = {value: each for each in self._all for at, value in each.values if at == run}
        if not known:
            return text
        listed = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
        value = rf"{PLACEHOLDER.pattern}|(?<![\w.-])(v(?=\d)|)({listed})(?![\w-]|\.\w)"

        def replacement(found: re.Match[str]) -> str:
            if not found[2] or self._is_vocabulary(
                found[2], known[found[2]], text[: found.start()]
            ):
                return found[0]
            return found[1] + shown(known[found[2]])

        return re.sub(value, replacement, text)

    def _is_vocabulary(self, word: str, placeholder: Placeholder, before: str) -> bool:
        """In `git merge -m merge`, only the word after the flag is the run's own."""
        as_value = sum(value == word for _, value in placeholder.values)
        is_in_place = before.rstrip("\"' =/").endswith(tuple(placeholder.hints))
        return word.isalpha() and self._spread[word.lower()] > as_value and not is_in_place

    def used_in(self, text: str) -> list[Placeholder]:
        named = {f"<{each.name}>": each for each in self._all if each.name}
        return [named[name] for name in dict.fromkeys(PLACEHOLDER.findall(text)) if name in named]

    def _name(self, placeholder: Placeholder) -> str:
        if not placeholder.name:
            name, taken = self._meaning(placeholder), {each.name for each in self._all}
            names = (name if number == 1 else f"{name}-{number}" for number in count(1))
            placeholder.name = next(name for name in names if name not in taken)
        return placeholder.name

    def _kind_beside(self, run: int, value: str) -> str:
        beside = rf"(\w*)\W{{1,2}}{re.escape(value)}(?![\w-]) ?(\w*)"
        words = (word.lower() for pair in re.findall(beside, self._texts[run]) for word in pair)
        return next((word for word in words if word in _KINDS), "")

    def _meaning(self, placeholder: Placeholder) -> str:
        values = sorted(placeholder.values)
        hints = [re.sub("[^a-z0-9]+", "-", hint.lower()).strip("-") for hint in placeholder.hints]
        told = [self._kind_beside(run, value) for run, value in values]
        shapes = [_shape(value) for _, value in values]
        flagged = [_SHORT_FLAGS.get(hint, "") for hint in placeholder.hints]
        for names in (
            [shape for shape in shapes if shape in ("version", "domain", "url")],
            [hint for hint in hints if len(hint) > 2 and hint[0].isalpha()],
            [shape for shape in shapes if shape in _SHAPES],
            told,
            [name for name in flagged if (name == "port") == (shapes[0] == "number")],
            shapes,
        ):
            if any(names):
                return Counter(filter(None, names)).most_common(1)[0][0]
        return "name"


def _shape(value: str) -> str:
    shapes = (_SHAPES | _VAGUE_SHAPES).items()
    return next((name for name, shape in shapes if re.fullmatch(shape, value)), "")


def _stem(value: str) -> str:
    """Of `runner-03` it is "runner"."""
    first = re.split("[-_]", value)[0].lower()
    return first if first in _KINDS else ""


def _kind(statement: Statement, value: str) -> str:
    """A name with no telling shape is like another that follows the same word."""
    before = statement.text.partition(value)[0].lower().split()
    return _shape(value) or _stem(value) or "".join(before[-1:])


def _named_things(text: str) -> Iterator[tuple[str, str]]:
    """Each value that stands beside a word for what it is: "the orders table", "ticket 4411"."""
    words = ["", "", *re.findall(rf"{_VALUE.pattern}|[.,;:]", text), ""]
    for opener, before, word, after in zip(words, words[1:], words[2:], words[3:], strict=False):
        is_odd = bool(_ODD.search(word) or re.search(r"\w-\w", word)) and word not in _KINDS
        is_name = before.lower() == "the" and (is_odd or not _QUALITY.search(word))
        if before.lower() in _KINDS and is_odd:
            yield word, before.lower()
        elif after in _KINDS and is_name and opener in _BEFORE_A_NAME:
            yield word, after


def _differing_arguments(one: str, other: str) -> Iterator[tuple[str, str, str]]:
    """Each pair of values in the same place of two commands, with the word that names the place."""
    ours, theirs = _arguments(one), _arguments(other)
    for flag in ours.keys() & theirs.keys():
        mine, yours = ours[flag], theirs[flag]
        if len(mine) != len(yours):
            mine, yours = ([w for w in a if w not in b] for a, b in [(mine, yours), (yours, mine)])
        for at, (a, b) in enumerate(zip(mine, yours, strict=False)):
            # `heads` in place of two ids is another way to say it, not another value.
            if a != b and (len(mine) == len(yours) or _shape(a) == _shape(b)):
                before = ours[flag][ours[flag].index(a) - 1].lower() if at or not flag else ""
                before = "output" if before == ">" else before if before in _KINDS else ""
                yield from _differing_parts(a, b, flag or before)


def _arguments(command: str) -> dict[str, list[str]]:
    """By the flag before them, or by none."""
    arguments = defaultdict(list)
    for before, word in pairwise(["", *words_of(command)]):
        if is_flag(word) and "=" in word:
            arguments[word.partition("=")[0]].append(word.partition("=")[2])
        elif not is_flag(word):
            arguments[before if is_flag(before) and "=" not in before else ""].append(word)
    return arguments


def _differing_parts(one: str, other: str, hint: str) -> Iterator[tuple[str, str, str]]:
    """Of `deployment/cart` and `deployment/search`, only the ends differ."""
    one, other = (word.rstrip(";,").strip("\"'") for word in (one, other))
    ours, theirs = _PARTS.split(one), _PARTS.split(other)
    pairs = list(zip(ours[::2], theirs[::2], strict=False))
    is_framed = ours[1::2] == theirs[1::2] and (
        any(a and a == b for a, b in pairs) or one[:1] in ":("
    )
    if not is_framed or one.count(":") > 2:
        ours, theirs = [one], [other]
    for at in range(0, len(ours), 2):
        a, b = ours[at], theirs[at]
        if a and b and a != b:
            is_named = at and (ours[at - 1] == "=" or ours[at - 2] in _KINDS)
            # So that `v2.4.1` and `2.4.1` are one value.
            a, b = (re.sub(r"^v(?=\d+\.)", "", word) for word in (a, b))
            yield a, b, ours[at - 2] if is_named else hint
