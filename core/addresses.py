"""E-mail addresses and phone numbers, as ids of people hold them."""

import re

EMAIL = re.compile(r"[^\s:|/<>@]+@[^\s:|/<>]+")
# A UUID is matched so that its digits are passed over. A short number is more often a customer's.
_UUID_OR_PHONE = re.compile(
    r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![^\W_])(?!\d{1,8}$)(\+?\(?\d(?:[ ().-]{0,2}\d){6,})(?![^\W_])"
)


def phones_in(id: str) -> list[str]:
    return [phone for phone in _UUID_OR_PHONE.findall(id) if phone]


def without_addresses(id: str) -> str:
    masked = EMAIL.sub("«EMAIL»", id)
    return _UUID_OR_PHONE.sub(lambda found: "«PHONE»" if found[1] else found[0], masked)
