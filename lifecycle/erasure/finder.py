"""Finds the rows of any table that a selector names, now or again after a restore."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Any, Self
from uuid import UUID

from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Collate
from django.db.models.lookups import IContains, Regex
from pydantic import TypeAdapter

from core.actor import DELETED
from core.declarations import has_users
from core.users import User
from governance.screening import Screen
from lifecycle.erasure.selector import LeaveOut, SealedSelector, Selector, sealed
from memory.erased.phrases import Phrase
from memory.erased.readings import MAY_ESCAPE
from memory.masked import finding
from memory.masked.digests import digests_of
from memory.masked.values import Holder
from memory.models import Memory, Source

TextsOf = Callable[[Any], Iterable[str]]

TIMES = {"created_after": "created_at__gt", "created_before": "created_at__lt"}
MASKED = "«masked»"
"""The spelling of a phrase that was masked."""

_USER = {"user_id": "user_key"}
_PLAIN = TypeAdapter(dict[str, list[UUID] | UUID | datetime])
# Escapes are looked for in JSON text too, where a backslash and a line break are escaped again.
_NOT_PLAIN = rf"[^\x01-\x7f]|{MAY_ESCAPE}|=\\[rn]"


def texts_in(value: Any) -> Iterator[str]:
    """Keys and whole numbers too, since an account's number may be stored as either."""
    if isinstance(value, dict | list | tuple):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from texts_in(inner)
    elif isinstance(value, str) or type(value) is int:
        yield str(value)


class Shortlists:
    """After a restore: one reading of each table serves all the erasures that are repeated."""

    def __init__(self, selectors: Iterable[SealedSelector]) -> None:
        self._phrase = Phrase.any_of([each.phrase for each in selectors if each.phrase])
        self._holding: dict[object, list[Any]] = {}
        self._values: dict[object, dict[str, str]] = {}

    def holding(self, rows: QuerySet[Any], columns: Sequence[str], texts_of: TextsOf) -> list[Any]:
        if (table := (rows.model, *columns)) not in self._holding:
            self._holding[table] = [pk for pk, _ in _read(rows, columns, texts_of, self._phrase)]
        return self._holding[table]

    def unsealed(self, rows: QuerySet[Any], column: str, digest: str) -> str | None:
        if (rows.model, column) not in self._values:
            stored = rows.model._default_manager.values_list(column, flat=True).distinct()
            names = {name for value in stored if value for name in _names_of(value)}
            self._values[rows.model, column] = {sealed(name): name for name in names}
        return self._values[rows.model, column].get(digest)


def _names_of(value: str) -> set[str]:
    return {value, value.removesuffix(DELETED)}


@dataclass
class Finder:
    named: dict[str, Any]
    """The selector's fields but its phrase. With `shortlists`, their texts are sealed."""
    phrase: Phrase | None
    left_out: set[UUID]
    written_by: datetime | None = None
    shortlists: Shortlists | None = None
    spellings: defaultdict[Any, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By row, all that were met, whether or not they are left out."""

    @classmethod
    def of(cls, selector: Selector, leave_out: LeaveOut) -> Self:
        named = selector.named()
        text = named.pop("phrase", None)
        if "run_id" in named:
            named["run_id"] = _stored_run(named["run_id"])
        if "user_id" in named:
            named["user_id"] = User.named(named["user_id"]).key
        if phrase := text and Phrase.of(text, leave_out.spellings):
            phrase.digests, phrase.user_keys = digests_of(text), finding.users_named(text)
        return cls(named, phrase, set(leave_out.ids))

    @classmethod
    def again(cls, selector: SealedSelector, at: datetime, shortlists: Shortlists) -> Self:
        named = _PLAIN.validate_python(selector.plain) | selector.digests
        return cls(named, selector.phrase, selector.left_out, at, shortlists)

    def seal(self) -> SealedSelector:
        return SealedSelector.of(self.named, self.phrase, self.left_out)

    def narrowed(self, rows: QuerySet[Any], lookups: Mapping[str, str]) -> QuerySet[Any]:
        """By those of the selector's fields that `lookups` has, and by its user."""
        if has_users(rows.model):
            lookups = {**lookups, **_USER}
        for name in self.named.keys() & lookups.keys():
            value = self.named[name]
            if self.shortlists and isinstance(value, str):
                value = self.shortlists.unsealed(rows, lookups[name], value)
            lookup = f"{lookups[name]}__named" if name == "agent_id" else lookups[name]
            rows = rows.none() if value is None else rows.filter(**{lookup: value})
        return rows

    def in_time(self, rows: QuerySet[Any], column: str = "created_at") -> QuerySet[Any]:
        return rows.filter(**{f"{column}__lte": self.written_by}) if self.written_by else rows

    def holding(
        self,
        rows: QuerySet[Any],
        columns: Sequence[str],
        *,
        among: Q | None = None,
        whose: str = "pk",
        texts_of: TextsOf = texts_in,
    ) -> set[Any]:
        """`whose` of each row that holds the phrase. Narrow by `among`: `rows` is read once."""
        if (phrase := self.phrase) is None:
            return set()
        matches = [_masking(rows.filter(among or Q()), phrase, whose)]
        if self.shortlists:
            rows = rows.filter(pk__in=self.shortlists.holding(rows, columns, texts_of))
        elif texts_of is texts_in:
            rows = rows.filter(_may_hold(phrase, columns))
        found = set()
        matches.append(_read(rows.filter(among or Q()), columns, texts_of, phrase, whose))
        for id, spellings in chain(*matches):
            self.spellings[id] |= spellings
            if any(map(phrase.counts, spellings)):
                found.add(id)
        return found

    def rows(
        self,
        rows: QuerySet[Any],
        lookups: Mapping[str, str],
        columns: Sequence[str] = (),
        *,
        whose: str = "pk",
        texts_of: TextsOf = texts_in,
    ) -> set[Any]:
        """None of them, if the table cannot answer to something that is named."""
        lookups = {**TIMES, **(_USER if has_users(rows.model) else {}), **lookups}
        if not self.named.keys() <= lookups.keys():
            return set()
        narrowed = self.in_time(self.narrowed(rows, lookups))
        if self.phrase is None:
            return set(narrowed.values_list(whose, flat=True))
        among = Q(pk__in=narrowed.values("pk")) if self.named or self.written_by else None
        return self.holding(rows, columns, among=among, whose=whose, texts_of=texts_of)


def _stored_run(run_id: str) -> str:
    """The spelling that is in use. If several are, a second erasure takes the next."""
    spellings = Screen("read").spellings(run_id)
    tables: list[Any] = [Memory, Source]
    in_use = (s for s in spellings if any(t.objects.filter(run_id=s).exists() for t in tables))
    return next(in_use, spellings[0])


def _masking(rows: QuerySet[Any], phrase: Phrase, whose: str) -> Iterator[tuple[Any, set[str]]]:
    if phrase.digests and issubclass(rows.model, Holder):
        users = phrase.user_keys if has_users(rows.model) else ()
        for id in rows.filter(finding.holding(phrase.digests, users)).values_list(whose, flat=True):
            yield id, {MASKED}


def _may_hold(phrase: Phrase, columns: Sequence[str]) -> Q:
    """Spares Python the rows of plain ASCII that lack the phrase's longest word."""
    joined = Func(Value(" "), *map(F, columns), function="concat_ws", output_field=TextField())
    text = Collate(joined, "C")
    looks: list[Any] = [Regex(text, _NOT_PLAIN)]
    for word in sorted(filter(str.isascii, phrase.longest_words)):
        # Digits may be written in groups.
        looks.append(Regex(text, "[ -]?".join(word)) if word.isdigit() else IContains(text, word))
    return Q(*looks, _connector=Q.OR)


def _read(
    rows: QuerySet[Any],
    columns: Sequence[str],
    texts_of: TextsOf,
    phrase: Phrase,
    whose: str = "pk",
) -> Iterator[tuple[Any, set[str]]]:
    def found_in(values: list[Any]) -> set[str]:
        return {each for text in set(texts_of(values)) for each in phrase.spellings_in(text)}

    for id, *values in rows.values_list(whose, *columns).iterator(500):
        row = dict(zip(columns, values, strict=True))
        # A title that the server drew from the content is no spelling of its own.
        drawn = [row.pop("title")] if row.get("title_is_stated") is False else []
        if found := found_in(list(row.values())) or (drawn and found_in(drawn)):
            yield id, found
