"""Phone numbers. The less a number looks like one, the closer its cue has to stand."""

import re
from collections.abc import Iterator

import phonenumbers

from fleetlore_common.redaction.recognizers.base import Bounds, Match, pattern, scan
from fleetlore_common.redaction.recognizers.context import (
    LINK,
    NUMBER_END,
    NUMBER_START,
    after,
    before,
    cue,
    digits_of,
    is_reference,
)
from fleetlore_common.redaction.spans import Kind
from governance.redaction.recognizers.base import PersonalDataRecognizer

_EXTENSION = r"(?i:,?\ ?(?:x|ext\.?|extension)\ ?\d{1,6})?"
_DATE_OR_TIME = r"""(?:
      (?:19|20)\d\d[./-][01]?\d[./-][0-3]?\d(?!\d|[./-]\d)
    | [0-3]?\d[./-][0-3]?\d[./-](?:19|20)\d\d(?!\d)
    | \d\d?:\d\d
)"""

_INTERNATIONAL = pattern(rf"""
    (?<![A-Za-z0-9]) (?:\(\+\d{{1,3}}\)|\+\ ?(?P<group>[1-9]\d{{0,14}}+))
    (?:[ ./-]?\(\d{{1,4}}\) | [ ./-]?(?!{_DATE_OR_TIME})(?P<group>\d{{1,12}}+)){{0,7}}
    {_EXTENSION} (?![A-Za-z0-9])
""")
_NORTH_AMERICAN = pattern(rf"""
    {NUMBER_START} (?:(?:00)?1[ .-]?)?
    (?: \(\d{{3}}\)[ -]?\d{{3}}[ .-]? | [2-9]\d\d(?:[ -]\d{{3}}-|\.\d{{3}}\.) ) \d{{4}}
    {_EXTENSION} {NUMBER_END}
""")
_ANY_NUMBER = pattern(rf"""
    {NUMBER_START}
    (?: {_DATE_OR_TIME}
      | (?P<number> \+? (?:\(\d{{1,5}}\)[ .-]? | \d{{1,6}}+(?:[./-]|\ (?!{_DATE_OR_TIME}))){{0,7}}
                    \d{{2,15}}+ ) {_EXTENSION} {NUMBER_END} )
""")

_NATIONAL_SHAPE = pattern(r"""
      \((?:0\d{1,4}|\d{2,3})\)\ ?\d{3,5}[ -]?\d{3,4}                    # area code in brackets
    | (?=(?:\D?\d){10,12}\Z) 0[1-9]\d{0,3}(?:[ ./-]\d{2,8}){1,4}        # trunk prefix
    | (?=(?:\D?\d){11}) 00[1-9]\d{0,2}(?:[ .-]\d{1,8}){2,5}             # international prefix
    | 1[3-9]\d[ -]\d{4}[ -]\d{4}                                        # Chinese mobile
""")
_SPACED_NORTH_AMERICAN = pattern(r"(?:1\ )?\d{3}\ \d{3}\ \d{4}")
_DECIMAL = pattern(r"\+\d+\.\d+")
_EPOCH = pattern(r"1\d{9}(?:\d{3})?")
_OTHER_NUMBER = pattern(r"""
      \+?\d+\.\d{1,8} | \d{1,3}(?:\.\d{1,5}){2,3}(?<!\d{3}\.\d{3}\.\d{3,4}) # decimal, version
    | \+?\d(?:[ .]\d{3})+ | \d{1,3}(?:\ \d{3})*\ 000                        # thousands
    | \d+0[/-][1-9]\d*0 | (?:19|20)\d\d[/-](?:19|20)\d\d                    # range
    | (?:19|20)\d\d[01]\d[0-3]\d(?:[.-]\d+)?                                # date stamp
""")

# "212 559 4171" is a number in New York, and also 212 559 417 with the mark of a footnote.
_THOUSANDS = pattern(r"\+?\d{1,3}([ .])(?:\d{3}\1)*\d{3}(?:\d\d?)?|\+\d+\.\d+")
_FIGURE_WORD = cue(r"""
    \b(?:population|pop\.|inhabitants|census|revenue|sales|profit|income|turnover|budget|gdp|growth
        |grew|rose|increased?|change|delta|net|total|area|votes|views|visitors|downloads)
    (?![a-z]) (?:\ (?:by|of|to|is|was|in)\b|\ ?\([^()]*\)|\ \d{4}\b|[\s:=|*.-])* \Z
""")
_FIGURE_IN_A_CELL = pattern(r"\|\ *[1-9]\d{0,2}([ .])\d{3}(?:\1\d{3})*(?:\[\w+\])?\ *\|")
_FIGURE_HEADER = pattern(
    r"(?i)\|\ *(?:population|pop\.|inhabitants|revenue|gdp|area)[^|\n]{0,40}\|"
)
_TABLE_REACH = 400

_PHONE = r"""(?:
    (?<![a-z])(?:(?:tele|cell)?phones?|tel|ph|mobile|mob|cell|fax|landline|hotline|whatsapp|sms
                |msisdn|tel[eé]fon[oe]?|t[eé]l[eé]phone|tél|m[oó]vil|celular|handy)(?![a-z])
    | 电话 | 電話 | 手机 | 手機 | 携帯 | 전화(?:번호)? | телефон | тел
)"""
_CONTACT = r"""
    \b(?:call|ring|dial|phon|text|messag|reach|contact|answering|ll[aá]m|appel|anruf)[a-zá]{0,4}\b
"""
_LABEL_BEFORE = cue(rf"""
    (?: {_PHONE} (?:\ (?:for|of)(?:\ [a-z]+){{1,2}}(?=:|\ is))?
        (?:[ _-]?(?:number|no)?\ ?\#?\d(?=[ "']*[:=(-]))? (?:\ ?\([a-z ]{{1,12}}\)|\ -\ value)?
      | \b(?:desk|office|home|work|direct|contact|caller\ id)(?=\ ?:|\ number)
      | \b(?:my|his|her|their|your|our)\ (?:new\ )?number(?:'s)?
      | \b(?:call|ring|dial|text|reach|contact)\ (?:me|us|him|her|them)(?:\ back)?(?:\ (?:at|on))?
    ) {LINK} \Z
""")
_VERB_BEFORE = cue(rf"""
    (?: {_CONTACT} (?:\ [a-z]+)? \ (?:at|on|al|au)
      | \b(?:call|dial|ring|text|(?:messages?|texts?|sms)\ to)
    ) \ \Z
""")
_LABEL_AFTER = cue(rf"[ (-]{{1,2}}(?:{_PHONE}|office|desk|home|work)(?!\ ?\w)")
_SAME_SENTENCE = r"(?:[^.!?]|\.\S)*"
# Programs make calls and send messages too, so those verbs count only where a person is in view.
_TOPIC = cue(rf"""
    (?: {_PHONE}
      | {_CONTACT} {_SAME_SENTENCE} \b(?:me|my|him|his|her|us|our|them|their|you|your|try)\b
    ) {_SAME_SENTENCE} \Z
""")
_UNIT = cue(r"""
    \ ?(?:%|[€$£]|(?:[nmuµ]?s|seconds|[kmgt]i?b|bytes|tokens|rows|users|requests|usd|eur)\b)
""")
_LIST_GAP = cue(r",?\ (?:or|and)\ |\ ?[,;/]\ ?|\ ")


class PhoneRecognizer(PersonalDataRecognizer):
    kind = Kind.PHONE
    trigger = re.compile("[0-9](?:[ ()./-]{0,2}[0-9]){6}")
    label = _LABEL_BEFORE

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(_INTERNATIONAL, text):
            if end := _end_of_international(match):
                yield match.start(), end
        for match in scan(_NORTH_AMERICAN, text):
            is_other = is_reference(before(text, match.start())) or _is_figure(match, match[0])
            if "(" in match[0] or not is_other:
                yield match.span()
        previous_end = None
        for match in scan(_ANY_NUMBER, text):
            listed = bool(previous_end and _LIST_GAP.fullmatch(text, previous_end, match.start()))
            if match["number"] and _is_phone(match, listed=listed):
                previous_end = match.end()
                yield match.span()


def _end_of_international(match: Match) -> int | None:
    """Where the longest reading with a possible length for its country ends."""
    ends = match.ends("group")
    for end in reversed(ends):
        number = match.string[match.start() : end]
        shortest = 10 if number[1:].isdigit() or _THOUSANDS.fullmatch(number) else 8
        if (
            shortest <= len(digits_of(number)) <= 16
            and not _OTHER_NUMBER.fullmatch(number)
            and _can_be_dialled(number)
        ):
            if _is_figure(match, number):
                return None
            return match.end() if end == ends[-1] else end
    return None


def _can_be_dialled(number: str) -> bool:
    try:
        parsed = phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        return False
    if _DECIMAL.fullmatch(number):
        return phonenumbers.is_valid_number(parsed)
    reason = phonenumbers.is_possible_number_with_reason(parsed)
    return reason == phonenumbers.ValidationResult.IS_POSSIBLE


def _is_figure(match: Match, number: str) -> bool:
    """Whether it is grouped like a quantity, and follows the name of one or stands among others."""
    if not _THOUSANDS.fullmatch(number):
        return False
    text, start, end = match.string, match.start(), match.end()
    lead = before(text, start)
    if _FIGURE_WORD.search(lead) or _UNIT.match(after(text, end)):
        return True
    around = text[max(start - _TABLE_REACH, 0) : start] + "#" + text[end : end + _TABLE_REACH]
    is_cell = lead.rstrip().endswith("|") and not number.startswith("+")
    return is_cell and bool(_FIGURE_IN_A_CELL.search(around) or _FIGURE_HEADER.search(around))


def _is_phone(match: Match, *, listed: bool) -> bool:
    number = match["number"]
    length = len(digits_of(number))
    if not 7 <= length <= 16:
        return False
    lead, tail = before(match.string, match.start()), after(match.string, match.end())
    if _UNIT.match(tail):
        return False
    if _LABEL_BEFORE.search(lead):
        return True
    if _EPOCH.fullmatch(number) or _OTHER_NUMBER.fullmatch(number) or is_reference(lead):
        return False
    if _is_figure(match, number):
        return False
    if listed or _LABEL_AFTER.match(tail) or _VERB_BEFORE.search(lead):
        return True
    if number.isdigit():
        return number[0] == "0" and length >= 10 and bool(_TOPIC.search(lead))
    return bool(_TOPIC.search(lead)) or _has_national_shape(number)


def _has_national_shape(number: str) -> bool:
    if _SPACED_NORTH_AMERICAN.fullmatch(number) and number[0] != "0":
        return phonenumbers.is_valid_number(phonenumbers.parse(number, "US"))
    return bool(_NATIONAL_SHAPE.fullmatch(number))
