"""When what someone says of themselves, or is said of "the user", replaces what was said before.

Only where that is certain: the later one reports a change, or the thing can have only one value.
"""

import re
from typing import NamedTuple

from core.phrasing import Phrasing
from knowledge.entities import vocabulary
from knowledge.facts.comparison.findings import Finding, Verdict
from memory.indexing.terms import query_terms

_LONGEST = 300

_phrasing = Phrasing(
    WHO=r"""(?:\bi(?:'ve|'m| have| am)?|\b(?:the )?user(?: has| is)?)
        (?: (?:just|now|recently|currently|actually|still|finally))*""",
    # A name, and nothing after it that retiring the sentence would lose, or that dates it.
    NAMED=r"(?P<value>(?!an? |my |our )[^\s,.!;]+(?:,? (?-i:[A-Z])[^\s,.!;]*){0,3})",
    END=r"""(?:,? (?:now|these days|recently|currently|instead|for (?:work|a job)|yesterday
        |(?:last|this) \w+|(?:a|a few|two) (?:day|week|month)s? ago))*[\s.!]*$""",
)
_SEVERAL_CAN_HOLD = {
    "home": _phrasing.compile(
        r"""<WHO> (?:(?:lives?|living|based) in|(?:moved|relocated) (?:back )?
        (?:from \S+(?: \S+)? )?to) <NAMED><END>"""
    ),
    "employer": _phrasing.compile(
        """<WHO> (?:(?:works?|(?:started )?working) (?:at|for)
        |(?:got|took|started) a new job at) <NAMED><END>"""
    ),
    "job": _phrasing.compile(r"<WHO> (?:works?|working) as an? (?P<value>[\w -]+?)<END>"),
}
_ONE_VALUE = [
    _phrasing.compile(
        r"""\b(?:my|(?:the )?user's) (?:new |current )?(?P<name>name|birthday|address|time ?zone
        |\w+ size|favou?rite \w+) (?:is|has changed to) (?:now )?(?P<value>[^.!;]+?)<END>"""
    ),
    _phrasing.compile(r"<WHO> (?P<value>\d+) (?P<name>years) old<END>"),
]
_REPORTS_A_CHANGE = _phrasing.compile(
    r"""\b(?:now|these days|no longer|any ?more|instead|moved|relocated|switched|changed
    |new job|started working|stopped|quit|gave up|actually|correction)\b"""
)
_DENIES = _phrasing.compile(
    r"n't\b|\b(?:not|no longer|never|cannot|stopped|quit|gave up|hates?|dislikes?)\b"
)
_BESIDE_THE_POINT = set(
    query_terms(
        "user now longer anymore stopped quit gave actually really these days correction like love"
        " enjoy hate dislike stand never always don't doesn't can't cannot"
    )
)
_LIKING = re.compile(r"(?i)\b(?:like|love|enjoy|hate|dislike|stand)s?\b")


class _Attribute(NamedTuple):
    name: str
    value: str
    has_one_value: bool


def may_replace(text: str) -> bool:
    text = text[:_LONGEST].replace("’", "'")
    return bool(_REPORTS_A_CHANGE.search(text) or _attribute(text) or _DENIES.search(text))


def weigh(older: str, later: str) -> Finding | None:
    if max(len(older), len(later)) > _LONGEST:
        return None
    older, later = (text.replace("’", "'") for text in (older, later))
    old, new = _attribute(older), _attribute(later)
    if old and new and old.name == new.name and old.value != new.value:
        if new.has_one_value:
            return Finding(Verdict.REPLACES, 0.95, "It has one value, and the later gives another.")
        # Whoever lives in Lisbon lives in Portugal, and may have two jobs.
        if _REPORTS_A_CHANGE.search(later) and not re.search(r"(?i)\b(?:also|too)\b", later):
            return Finding(Verdict.REPLACES, 0.95, "The later one reports that it has changed.")
    is_denied = bool(_DENIES.search(older)) != bool(_DENIES.search(later))
    if is_denied and _matter(older) == _matter(later) and _matter(older)[1]:
        return Finding(Verdict.REPLACES, 0.95, "The later one says the opposite.")
    return None


def _matter(text: str) -> tuple[bool, set[str]]:
    return bool(_LIKING.search(text)), set(query_terms(text)) - _BESIDE_THE_POINT


def _attribute(text: str) -> _Attribute | None:
    for name, pattern in _SEVERAL_CAN_HOLD.items():
        if (found := _whole(pattern, text)) and (name != "home" or _may_be_a_place(found["value"])):
            return _Attribute(name, found["value"].casefold(), has_one_value=False)
    for found in filter(None, (_whole(pattern, text) for pattern in _ONE_VALUE)):
        name = found["name"].casefold().replace("favourite", "favorite").replace("colour", "color")
        return _Attribute(name, found["value"].casefold(), has_one_value=True)
    return None


def _whole(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """After a few opening words at most."""
    found = pattern.search(text)
    return found if found and len(query_terms(text[: found.start()])) <= 2 else None


def _may_be_a_place(name: str) -> bool:
    """People also move to Linux."""
    no_places = (vocabulary.TECHNOLOGIES, vocabulary.EVERYDAY_TECHNOLOGIES, vocabulary.COMMON)
    return not any(name.casefold() in words for words in no_places)
