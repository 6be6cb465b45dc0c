"""Tells a person what was masked in the form that they have sent."""

from django.contrib import messages
from django.http import HttpRequest
from django.utils.text import get_text_list

from governance.masking_tally import masked_so_far
from governance.redaction import Kind, placeholder

_NOUNS: dict[str, tuple[str, str]] = {
    Kind.EMAIL: ("email address", "email addresses"),
    Kind.PHONE: ("phone number", "phone numbers"),
    Kind.CREDIT_CARD: ("card number", "card numbers"),
    Kind.IBAN: ("bank account", "bank accounts"),
    Kind.NATIONAL_ID: ("national id", "national ids"),
    Kind.IP_ADDRESS: ("IP address", "IP addresses"),
    Kind.API_KEY: ("API key", "API keys"),
    Kind.SECRET: ("password or secret", "passwords or secrets"),
    Kind.PERSON: ("name", "names"),
    Kind.LOCATION: ("place", "places"),
}


def say_what_was_masked(request: HttpRequest) -> None:
    if masked := masked_so_far():
        counted = [_counted(kind, count) for kind, count in masked.most_common()]
        messages.warning(request, f"Masked before saving: {get_text_list([*counted], 'and')}.")


def _counted(kind: str, count: int) -> str:
    one, many = _NOUNS.get(kind) or (
        f"{noun} of {placeholder(kind)}" for noun in ("match", "matches")
    )
    return f"{count:,} {one if count == 1 else many}"
