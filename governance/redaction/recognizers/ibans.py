"""International bank account numbers."""

import re
from collections.abc import Iterator

from presidio_analyzer.predefined_recognizers.generic.iban_patterns import regex_per_country

from fleetlore_common.redaction.recognizers.base import Bounds, pattern, scan
from fleetlore_common.redaction.recognizers.context import LINK, before, cue
from fleetlore_common.redaction.spans import Kind
from governance.redaction.recognizers.base import PersonalDataRecognizer

_CANDIDATE = pattern(r"""
    (?<![A-Za-z0-9]) [A-Za-z]{2}\d\d
    (?: (?P<group>[A-Za-z0-9]{11,30})
      | (?:[ -](?P<group>[A-Za-z0-9]{4})){2,7} (?:[ -](?P<group>[A-Za-z0-9]{1,3}))? )
    (?![A-Za-z0-9])
""")
_LAYOUTS = {country: re.compile(layout) for country, layout in regex_per_country.items()}
_LABEL = cue(rf"iban{LINK}\Z")
_SHORTEST = 15


class IbanRecognizer(PersonalDataRecognizer):
    kind = Kind.IBAN
    trigger = re.compile("[0-9][0-9](?<=[a-z][a-z][0-9][0-9])")
    label = _LABEL

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(_CANDIDATE, text, overlapped=True):
            start = match.start()
            # A short word after the number looks like one more group, so every ending is tried.
            ends = [end for end in match.ends("group") if end - start >= _SHORTEST]
            valid = [end for end in ends if _is_iban(text[start:end])]
            if not valid and _LABEL.search(before(text, start)):
                valid = [end for end in ends if not text[end - 4 : end].replace(" ", "").isalpha()]
            if valid:
                yield start, valid[-1]


def _is_iban(value: str) -> bool:
    iban = value.replace(" ", "").replace("-", "").upper()
    layout = _LAYOUTS.get(iban[:2])
    if layout is None or not layout.fullmatch(iban):
        return False
    return int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1
