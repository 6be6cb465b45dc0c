"""When two spellings are one name, and which entity a name means if nothing says otherwise."""

from uuid import UUID

import regex

from core.digests import private_digest
from core.errors import Invalid
from governance.screening import Screen, threats_in
from memory.indexing.terms import fold

_SEPARATORS = regex.compile(r"[\s_-]+")
_DRESSING = regex.compile(r"^(?:@|the |project |(?:dr|mr|mrs|ms|prof)\.? )+| project$")


def name_key(name: str) -> str:
    """Case, accents, separators and titles make no difference. Every other word does."""
    plain = _SEPARATORS.sub(" ", fold(name).replace("’", "'"), concurrent=False).strip()
    return _DRESSING.sub("", plain, concurrent=False) or plain or name


def name_id(name: str, qualifier: str = "") -> UUID:
    """Keyed by tenant, and with no time in it: it tells neither the name nor who knew it first."""
    return UUID(private_digest("entity", name_key(name), qualifier)[:32], version=4)


def require_plain(field: str, label: str) -> None:
    """For types and roles, which are shown as they are and would mean nothing if masked."""
    if Screen("read", any_case=True).text(label) != label or threats_in({"label": label}):
        raise Invalid.field(field, "A type or a role cannot hold sensitive or suspect text")
