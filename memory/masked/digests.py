"""A keyed digest of a masked value, which is the same however the value is written."""

import ipaddress
from collections.abc import Callable
from contextlib import suppress

import phonenumbers

from core.digests import private_digest
from governance.redaction import Kind
from memory.erased.phrases import plain_form

# The trunk prefix of North America. Elsewhere it is mostly 0, with which no number begins.
_WITH_TRUNK_ONE = 11


def _letters_and_digits(value: str) -> str:
    return "".join(filter(str.isalnum, plain_form(value)))


def _email(value: str) -> str:
    return plain_form(value).strip("<>").removeprefix("mailto:").replace("%40", "@")


def _ip(value: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(plain_form(value)))
    return plain_form(value)


def _phone(value: str) -> str:
    """As it is dialled in its own country, since that is how half of all people write it."""
    plain = plain_form(value)
    if plain.startswith(("+", "00")):
        with suppress(phonenumbers.NumberParseException):
            number = phonenumbers.parse(f"+{plain.lstrip('+0')}")
            return f"{number.national_number}{f'x{number.extension}' if number.extension else ''}"
    digits = _letters_and_digits(plain).lstrip("0")
    return digits.removeprefix("1") if len(digits) == _WITH_TRUNK_ONE else digits


# Stored digests hold the names of these forms.
_FORMS: dict[str, tuple[str, Callable[[str], str]]] = {
    Kind.EMAIL: ("email", _email),
    Kind.PHONE: ("phone", _phone),
    Kind.IP_ADDRESS: ("ip", _ip),
    Kind.API_KEY: ("exact", str),
    Kind.SECRET: ("exact", str),
}


def digest_of(kind: str, value: str) -> str:
    name, form = _FORMS.get(kind, ("plain", _letters_and_digits))
    return private_digest("masked value", name, form(value.strip()) or value)[:32]


def digests_of(value: str) -> set[str]:
    """As whatever kind it was masked: that may have taken a cue, which is not here."""
    return {digest_of(kind, value) for kind in {*_FORMS, Kind.PERSON}}
