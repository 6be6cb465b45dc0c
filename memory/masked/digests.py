"""A keyed digest of a masked value, which is the same however the value is written."""

import ipaddress
import re
from collections.abc import Callable
from contextlib import suppress

import phonenumbers

from core.digests import private_digest
from governance.redaction import Kind
from memory.erased.phrases import plain_form

# The trunk prefix of North America. Elsewhere it is mostly 0, with which no number begins.
_WITH_TRUNK_ONE = 11
_EXTENSION = re.compile(r"(?<=\d)[ ,;]{0,2}(?:x|ext\.?|extension|#) ?\d+$")


def _letters_and_digits(value: str) -> str:
    return "".join(filter(str.isalnum, plain_form(value)))


def _email(value: str) -> str:
    """Markdown's marks of emphasis are allowed in an address, and so are masked with it."""
    return plain_form(value).strip("<>_*'").removeprefix("mailto:").replace("%40", "@")


def _ip(value: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(plain_form(value)))
    return plain_form(value)


def _phone(value: str) -> tuple[int | None, str]:
    """Its country's code, if it has one, and the number within that, without any extension."""
    plain = _EXTENSION.sub("", plain_form(value))
    if plain.startswith(("+", "00")):
        with suppress(phonenumbers.NumberParseException):
            number = phonenumbers.parse(f"+{plain.lstrip('+0')}")
            return number.country_code, str(number.national_number)
    digits = _letters_and_digits(plain).lstrip("0")
    return None, digits.removeprefix("1") if len(digits) == _WITH_TRUNK_ONE else digits


# Stored digests hold the names of these forms.
_FORMS: dict[str, tuple[str, Callable[[str], str]]] = {
    Kind.EMAIL: ("email", _email),
    Kind.IP_ADDRESS: ("ip", _ip),
    Kind.API_KEY: ("exact", str),
    Kind.SECRET: ("exact", str),
}


def digests_to_keep(kind: str, value: str) -> list[str]:
    """The first tells it from other values. It is also found by the rest."""
    name, form = _FORMS.get(kind, ("plain", _letters_and_digits))
    own = _digest(name, form(value.strip()) or value)
    if kind != Kind.PHONE:
        return [own]
    country, number = _phone(value.strip())
    return [own, _digest("phone", country, number), _digest("phone anywhere", number)]


def digests_of(value: str) -> set[str]:
    """To look for. It may have been masked as any kind, after a cue that is not here."""
    country, number = _phone(value.strip())
    # Two numbers that each name a country are one only if that is the same.
    phones = [("phone", country, number), ("phone", None, number)]
    return {digests_to_keep(kind, value)[0] for kind in {*_FORMS, Kind.PERSON}} | {
        _digest(*each) for each in (phones if country else [("phone anywhere", number)])
    }


def _digest(*parts: object) -> str:
    return private_digest("masked value", *parts)[:32]
