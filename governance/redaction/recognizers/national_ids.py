"""Numbers that a state gives to a person: identity, tax, insurance, passport and licence."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from presidio_analyzer.predefined_recognizers import (
    EsNieRecognizer,
    EsNifRecognizer,
    FiPersonalIdentityCodeRecognizer,
    ItFiscalCodeRecognizer,
    KrRrnRecognizer,
)

from fleetlore_common.redaction.recognizers.base import Bounds, pattern, scan
from fleetlore_common.redaction.recognizers.context import (
    LINK,
    NUMBER_END,
    NUMBER_START,
    before,
    cue,
    digits_of,
    is_reference,
)
from fleetlore_common.redaction.spans import Kind
from governance.redaction.recognizers.base import PersonalDataRecognizer


class _Scheme(NamedTuple):
    shape: str
    checksum: Callable[[str], bool | None] | None = None


def _is_cpf(value: str) -> bool:
    digits = [int(digit) for digit in digits_of(value)]
    return all(
        sum(digits[i] * (length + 1 - i) for i in range(length)) * 10 % 11 % 10 == digits[length]
        for length in (9, 10)
    )


def _is_chinese_resident_id(value: str) -> bool:
    digits = [10 if character in "Xx" else int(character) for character in value]
    return sum(digit << place for place, digit in enumerate(reversed(digits))) % 11 == 1


# Only schemes whose shape is evidence enough. One plain number in ten passes a check digit, so
# schemes that are plain numbers need their label.
_SCHEMES = {
    "us_ssn": _Scheme(r"(?!000|666)\d{3}-(?!00)\d\d-(?!0000)\d{4}"),
    "uk_nino": _Scheme(r"[A-CEGHJ-PR-TW-Z]{2}(?:\ ?\d\d){3}\ ?[A-D]"),
    "es_dni": _Scheme(r"\d{8}-?[A-Z]", EsNifRecognizer().validate_result),
    "es_nie": _Scheme(r"[XYZ]-?\d{7}-?[A-Z]", EsNieRecognizer().validate_result),
    "it_fiscal_code": _Scheme(
        r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]", ItFiscalCodeRecognizer().validate_result
    ),
    "fi_hetu": _Scheme(
        r"\d{6}[-+A]\d{3}[0-9A-Y]", FiPersonalIdentityCodeRecognizer().validate_result
    ),
    "kr_rrn": _Scheme(r"\d\d[01]\d[0-3]\d-[1-4]\d{6}", KrRrnRecognizer().validate_result),
    "br_cpf": _Scheme(r"\d{3}\.\d{3}\.\d{3}-\d\d", _is_cpf),
    "cn_resident": _Scheme(
        r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]", _is_chinese_resident_id
    ),
}
_SHAPES = "|".join(f"(?P<{name}>{scheme.shape})" for name, scheme in _SCHEMES.items())
_SELF_EVIDENT = pattern(rf"{NUMBER_START}(?:{_SHAPES}){NUMBER_END}")

_CANDIDATE = pattern(rf"""
    {NUMBER_START} (?:[A-Za-z]{{1,6}}|[A-Z]{{1,2}}[ -])? \d[A-Za-z0-9]*+
    (?:[ .+-]\d[A-Za-z0-9]*+)*+ (?:[ -][A-Z]\b(?![ ']\w))?
""")
_LABEL = cue(rf"""
    (?:
        (?<![a-z])(?:
            ssn|social[ _]security|itin|nino|national[ _]insurance|nhs|medicare|social[ _]insurance
            |(?:national|tax|taxpayer|personal|government|resident)[ _-]?id(?:entity|entification)?
            |(?:id|identity)[ _]card|passport|driv(?:er'?s?|ing)[ _]licen[cs]e|tax[ _]file|tfn
            |aadhaa?r|pesel|bsn|cpf|dni|nie|nif|curp|nric|hetu|personnummer|codice[ _]fiscale
            |steuer-?id|pasaporte|passeport|reisepass|s[ée]curit[ée]\ sociale
            |sin(?=\ ?[:\#]|\ =|\ is|\ number)
        )s?
        | 身份证 | 护照 | マイナンバー | 주민등록번호 | паспорт
    )
    (?:\ (?:for|of)(?:\ [a-z]+){{1,2}}(?=:|\ is))? {LINK} \Z
""")
_DATE_OR_PERIOD = pattern(r"\d{4}-\d\d-\d\d|\d\d[.-]\d\d[.-]\d{4}|20\d\d-20\d\d|\d{1,4}[a-z]{3,}")
# "Order id" still marks a harmless reference before these shapes, but "id" alone does not.
_BARE_ID = cue(rf"id{LINK}\Z")


class NationalIdRecognizer(PersonalDataRecognizer):
    kind = Kind.NATIONAL_ID
    trigger = re.compile("[0-9](?:[ .a-z-]?[0-9]){2}")
    label = _LABEL

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(_SELF_EVIDENT, text):
            checksum = _SCHEMES[str(match.lastgroup)].checksum
            if checksum is None or checksum(match[0]):
                lead = before(text, match.start())
                if not is_reference(_BARE_ID.sub("", lead)):
                    yield match.span()
        for match in scan(_CANDIDATE, text):
            plausible = len(match[0]) >= 6 and not _DATE_OR_PERIOD.fullmatch(match[0])
            if plausible and _LABEL.search(before(text, match.start())):
                yield match.span()
