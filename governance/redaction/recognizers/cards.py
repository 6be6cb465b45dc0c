"""Payment card numbers."""

import re
from collections.abc import Iterator

from fleetlore_common.redaction.recognizers.base import Bounds, pattern, scan
from fleetlore_common.redaction.recognizers.context import (
    LINK,
    NUMBER_START,
    before,
    cue,
    digits_of,
    is_reference,
)
from fleetlore_common.redaction.spans import Kind
from governance.redaction.recognizers.base import PersonalDataRecognizer

_CANDIDATE = pattern(rf"""
    {NUMBER_START}
    (?: (?P<group>\d{{12,19}})
      | \d{{4}} (?P<gap>\ -\ |\ \ ?|[.-]) \d{{4,6}} (?:(?P=gap)(?P<group>\d{{1,7}})){{1,3}} )
    (?![A-Za-z0-9]|\.\d)
""")
_ISSUED = pattern(r"""
      4\d{12}(?:\d{3}){0,2}              # Visa
    | (?:5[0-8]|2[2-7])\d{14}            # Mastercard, Maestro, Mir
    | 3[47]\d{13}                        # American Express
    | 3[0689]\d{12}                      # Diners Club
    | (?:35|6\d)\d{14}(?:\d{3})?         # JCB, Discover, UnionPay, RuPay
""")
_EPOCH_OR_PADDED = pattern(r"1\d{12}(?:\d{3}){0,2}|00\d+")
_CARD = r"""(?:
    (?<![a-z])(?:(?:credit|debit)?cards?|cc|ccn|pan|visa|mastercard|amex|maestro|jcb|diners
                |tarjeta|carte|cart[aã]o|(?:kredit)?karte)(?![a-z])
    | 卡 | カード | 카드 | карт[аыуе]
)"""
_LABEL = cue(rf"{_CARD}{LINK}\Z")
_TOPIC = cue(rf"{_CARD}|\b(?:paid|pay|charge|refund)")
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


class CardRecognizer(PersonalDataRecognizer):
    kind = Kind.CREDIT_CARD
    trigger = re.compile("[0-9]{4}")
    label = _LABEL

    def locate(self, text: str) -> Iterator[Bounds]:
        # Other numbers may stand on either side, such as a year before and a security code after.
        for match in scan(_CANDIDATE, text, overlapped=True):
            start = match.start()
            lead = before(text, start)
            for end in reversed(match.ends("group")):
                if _is_card(digits_of(text[start:end]), lead):
                    yield start, end
                    break


def _is_card(digits: str, lead: str) -> bool:
    if not 12 <= len(digits) <= 19 or _EPOCH_OR_PADDED.fullmatch(digits):
        return False
    if not _passes_luhn(digits):
        # A mistyped card number still gives most of the real one away.
        return len(digits) in (15, 16) and bool(_LABEL.search(lead))
    if _ISSUED.fullmatch(digits):
        return bool(_TOPIC.search(lead)) or not is_reference(lead)
    return bool(_LABEL.search(lead) or (_TOPIC.search(lead) and not is_reference(lead)))


def _passes_luhn(digits: str) -> bool:
    doubled = sum(_DOUBLED[int(digit)] for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0
