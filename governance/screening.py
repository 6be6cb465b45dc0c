"""The tenant's policy applied to incoming text: what is masked, flagged, suspect or refused."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import regex
from django.apps import apps

from core.declarations import Declaration, declaration, declared_models
from core.errors import RefusedByPolicy, Unavailable
from governance import masking_tally, scanning
from governance.labels import as_cited, as_stored, with_every_address_masked
from governance.policy import PiiPolicy, governance_settings
from governance.redaction import Kind, RedactionFailed, Redactor, Span, find_in_field, placeholder
from governance.redaction.traces import Path, Taken, Trace
from inference.errors import ModelUnavailable
from inference.names import find_names

_PATTERN_SECONDS = 1.0
# These are stored inside another field, and screened before they get there.
_NESTED = {"origin"}
# Only the roles in these are words, and they are refused if they would be masked.
_IDS = {"entity_links"}


Purpose = Literal["write", "read", "log", "send"]
_NEVER_STORED = {"mask", "vault", "refuse"}
_MASKED: dict[Purpose, set[str]] = {
    "write": _NEVER_STORED,
    "read": _NEVER_STORED,
    # A tenant may keep a kind in its memories on purpose. It has no reason to in a log, or to
    # send it to a provider.
    "log": _NEVER_STORED | {"flag"},
    "send": _NEVER_STORED | {"flag"},
}


def _declared() -> Declaration:
    return _merged(len(apps.get_models()))


@functools.cache
def _merged(model_count: int) -> Declaration:
    """Every model's, as one. It is worked out again if a model is added."""
    each = list(map(declaration, declared_models()))
    texts = {name for it in each for name in it.texts} - _IDS | _NESTED
    return Declaration(texts=tuple(texts), labels=tuple({n for it in each for n in it.labels}))


class Screen:
    """Masks the parts of one write or query, and remembers what it found."""

    def __init__(
        self, purpose: Purpose, policy: PiiPolicy | None = None, *, any_case: bool = False
    ) -> None:
        """`any_case` is for text that has been put in lower case since it was written."""
        self._flags = regex.IGNORECASE if any_case else 0
        self._purpose = purpose
        self._policy = policy or governance_settings.current().pii
        self._redactor = Redactor(self._spans_to_mask)
        self.flagged: set[str] = set()
        self.refused: set[str] = set()
        if purpose in ("write", "log"):
            masking_tally.include(self._redactor.found)

    @property
    def masked(self) -> Counter[str]:
        return Counter({str(kind): count for kind, count in self._redactor.found.items()})

    @property
    def traces(self) -> dict[Path, Trace]:
        return self._redactor.traces

    def vaults(self, taken: Taken) -> bool:
        return not taken.holds_a_credential and self._policy.handling(taken.kind) == "vault"

    def text(self, text: str, path: Path = (), *, cue: str = "") -> str:
        with self._guarded():
            return self._redactor.text(text, path, cue=cue)

    def label(self, label: str, path: Path = ()) -> str:
        """Two customers' runs must stay two runs, so a masked label gains a suffix of its own."""
        return as_stored(label, self.text(label, path))

    def address(self, uri: str) -> str:
        return as_cited(uri, self.text(uri))

    def spellings(self, label: str) -> list[str]:
        """As it would be stored today, and as it may have been under another policy."""
        return list(dict.fromkeys([self.label(label), label, with_every_address_masked(label)]))

    def fields(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Masks those that any model declares as its text, and passes the others on."""
        # As a key does in JSON, a predicate such as "password" gives its value away.
        cues = {"object_value": fields.get("predicate") or ""}
        return {
            name: self._field(name, value, cues.get(name, "")) for name, value in fields.items()
        }

    def _field(self, name: str, value: Any, cue: str) -> Any:
        if value is None or name not in (declared := _declared()).masked:
            return value
        if isinstance(value, str):
            is_label = name in declared.labels
            return self.label(value, (name,)) if is_label else self.text(value, (name,), cue=cue)
        with self._guarded():
            return self._redactor.json(value, (name,))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except RedactionFailed as error:
            message = f"The text could not be checked, so nothing was done with it. {error}"
            raise Unavailable(message, code="REDACTION_FAILED") from None
        if self.refused and self._purpose == "write":
            kinds = sorted(self.refused)
            raise RefusedByPolicy(
                f"This tenant refuses text that holds: {', '.join(kinds)}.",
                code="PII_REFUSED",
                pii_types=kinds,
            )

    def _spans_to_mask(self, name: str, text: str) -> list[Span]:
        to_mask = []
        for span, handling in self._findings(name, text):
            if handling == "off" or self._is_allowed(text[span.start : span.end]):
                continue
            if handling in _MASKED[self._purpose]:
                to_mask.append(span)
            if handling in ("flag", "refuse"):
                (self.flagged if handling == "flag" else self.refused).add(str(span.kind))
        return to_mask

    def _findings(self, name: str, text: str) -> list[tuple[Span, str]]:
        policy = self._policy
        if not policy.enabled:
            return []
        found = [(span, policy.handling(Kind(span.kind))) for span in find_in_field(name, text)]
        if not policy.patterns and not policy.needs_model:
            return found

        as_given = text
        # These could match a placeholder's own letters, and so never be done.
        for kind in (*Kind, *(pattern.name for pattern in policy.patterns)):
            text = text.replace(placeholder(kind), "\n" * len(placeholder(kind)))
        extra: list[tuple[Span, str]] = []
        for pattern in policy.patterns:
            try:
                matches = list(
                    regex.finditer(pattern.regex, text, self._flags, timeout=_PATTERN_SECONDS)
                )
            except TimeoutError:
                raise RedactionFailed(f"The pattern {pattern.name!r} took too long.") from None
            extra += [(Span(*match.span(), pattern.name), pattern.action) for match in matches]
        if policy.needs_model:
            try:
                names = find_names(as_given)
            except ModelUnavailable:
                raise RedactionFailed("The model for names and places cannot be loaded.") from None
            extra += [(Span(*name), policy.handling(Kind(name[2]))) for name in names]
        return found + [pair for pair in extra if text[pair[0].start : pair[0].end].strip()]

    def matches(self, text: str) -> list[tuple[Span, str]]:
        """What the policy has an action for, with that action. For text that is never masked."""
        found = (pair for pair in self._findings("", text) if pair[1] != "off")
        return [pair for pair in found if not self._is_allowed(text[pair[0].start : pair[0].end])]

    def _is_allowed(self, value: str) -> bool:
        value = value.casefold()
        return any(
            value == allowed or (allowed.startswith("@") and value.endswith(allowed))
            for allowed in map(str.casefold, self._policy.allow)
        )


def threats_in(fields: Mapping[str, Any]) -> list[str]:
    """What the scan makes of every screened string. Under a `refuse` policy, any is an error."""
    action = governance_settings.current().poisoning.action
    if action == "off":
        return []
    text = "\n".join(
        strings_in([value for name, value in fields.items() if name in _declared().masked])
    )
    threats = sorted(map(str, scanning.scan(text)))
    if threats and action == "refuse":
        raise suspect_content(threats)
    return threats


def suspect_content(threats: list[str]) -> RefusedByPolicy:
    message = f"This tenant refuses suspect text: {', '.join(threats)}."
    return RefusedByPolicy(message, code="SUSPECT_CONTENT", threats=threats)


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings_in(inner)
