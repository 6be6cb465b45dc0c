"""Finds people's e-mail addresses and phone numbers where other ids repeat them."""

import re
from collections.abc import Iterable
from typing import Any

from core.addresses import EMAIL, phones_in


class Addresses:
    """Those in some people's ids. Redaction may be off, and knows no bare number for a phone's."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._masks: dict[str, str] = {}
        for id in set(ids):
            self._masks |= dict.fromkeys(EMAIL.findall(id.lower()), "«EMAIL»")
            for phone in phones_in(id):
                self._masks |= dict.fromkeys([phone, re.sub(r"\D", "", phone)], "«PHONE»")
        self._lengths = sorted({len(address) for address in self._masks}, reverse=True)

    def masked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.masked(each) for each in value]
        if type(value) not in (str, int):
            return value
        # A look-up of each slice, since one pattern of all would slow down with every user.
        text = str(value)
        for length in self._lengths:
            for start in range(len(text) - length, -1, -1):
                if mask := self._masks.get(text[start : start + length].lower()):
                    text = text[:start] + mask + text[start + length :]
        return value if text == str(value) else text
