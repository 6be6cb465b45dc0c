"""Carries what a document's masked values were to its facts, and from a preview to its commit."""

import base64
import json
from collections.abc import Iterable

import regex
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from core.digests import private_digest
from core.errors import Invalid
from fleetlore_common.redaction.spans import PLACEHOLDER
from governance.screening import Screen
from memory.masked.gathering import traced
from memory.masked.values import Masked, Value

CONTENT = ("content",)
# A tag is one character of the last private planes, before a placeholder's end.
_FIRST_TAG, _TAGS = 0xF0000, 0x20000
_TAG = r"[\U000F0000-\U0010FFFF]"
_TAGGED = regex.compile(rf"«[A-Z][A-Z0-9_]*({_TAG})?»")
_ANY_TAG = regex.compile(rf"(?<=«[A-Z0-9_]{{1,40}}){_TAG}|{_TAG}(?=»)")


class Tagger:
    """Two rows of a table may differ only in a masked cell. Tags keep them two, however the text
    is cut up and joined."""

    def __init__(self, screen: Screen, writer: str) -> None:
        self._screen, self._writer = screen, writer
        self._tags: dict[Value, str] = {}
        self._values: dict[str, Value] = {}

    def mask(self, text: str) -> str:
        masked = self._screen.text(text, CONTENT)
        values = iter(traced(CONTENT, masked, self._screen, self._writer, None).values)
        return PLACEHOLDER.sub(lambda found: f"{found[0][:-1]}{self._tag(next(values))}»", masked)

    def read(self, tagged: str) -> Masked:
        values = [self._values.get(found[1]) for found in _TAGGED.finditer(tagged)]
        text = untagged(tagged)
        is_whole = len(values) == len(PLACEHOLDER.findall(text))
        return Masked(
            CONTENT, text, values if is_whole else [None for _ in PLACEHOLDER.finditer(text)]
        )

    def _tag(self, value: Value | None) -> str:
        if value and value not in self._tags and len(self._tags) < _TAGS:
            self._tags[value] = tag = chr(_FIRST_TAG + len(self._tags))
            self._values[tag] = value
        return self._tags.get(value, "") if value else ""


def untagged(text: str) -> str:
    return _ANY_TAG.sub("", text)


def digests_in(masked: Iterable[Masked]) -> str:
    return "".join(value.digest for each in masked for value in each.values if value)


def to_ticket(masked: Masked) -> str | None:
    """Nothing is stored until the commit, so the caller holds this, and cannot read it."""
    if not any(masked.values):
        return None
    values = [v and [v.kind, v.digest, v.by, v.also, v.to_vault] for v in masked.values]
    sealed = _cipher().encrypt(json.dumps([masked.text, values]).encode(), None)
    return base64.urlsafe_b64encode(sealed).decode()


def from_ticket(ticket: str | None) -> list[Masked]:
    if ticket is None:
        return []
    try:
        text, values = json.loads(_cipher().decrypt(base64.urlsafe_b64decode(ticket), None))
    except (InvalidTag, ValueError):
        raise Invalid.field(
            "masked", "Send it back exactly as this tenant's preview gave it"
        ) from None
    return [Masked(CONTENT, text, [each and Value(*each) for each in values])]


def _cipher() -> AESSIV:
    """It takes no nonce, so one writer's preview of one document is always the same."""
    return AESSIV(bytes.fromhex(private_digest("masked fact")))
