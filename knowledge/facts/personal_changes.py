"""When what someone says of themselves, or is said of "the user", replaces what was said before.

It is certain where the later one reports a change, or the thing can have only one value.
"""

import re
from typing import NamedTuple

from core.phrasing import Phrasing
from inference import configured
from knowledge.facts.comparison.findings import Finding, Verdict
from knowledge.facts.comparison.verdict import belief_of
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

_NO_SUBJECT = re.compile(r"^(?=(?:Lives|Works|Is|Likes|Loves|Hates|Dislikes|Moved|Now|No longer) )")
_MOVED = re.compile(r"(?i)\bmoved\b")
_IS_A_PLACE = 0.35
_ANOTHER_VALUE = Finding(Verdict.SUSPECT, 0.6, "The later one gives another value.")


class _Attribute(NamedTuple):
    name: str
    value: str
    has_one_value: bool


def may_replace(text: str) -> bool:
    text = _in_full(text[:_LONGEST])
    return bool(_REPORTS_A_CHANGE.search(text) or _attribute(text) or _DENIES.search(text))


def weigh(older: str, later: str, *, thorough: bool = False) -> Finding | None:
    """Unless `thorough`, no model is asked."""
    if max(len(older), len(later)) > _LONGEST:
        return None
    older, later = map(_in_full, (older, later))
    old, new = _attribute(older), _attribute(later)
    if old and new and old.name == new.name and old.value.casefold() != new.value.casefold():
        if new.has_one_value:
            return Finding(Verdict.REPLACES, 0.95, "It has one value, and the later gives another.")
        # Whoever lives in Lisbon lives in Portugal, and may have two jobs.
        if re.search(r"(?i)\b(?:also|too)\b", later):
            return None
        if new.name == "home" and any(map(_MOVED.search, (older, later))):
            if (is_home := _are_homes(old.value, new.value, ask=thorough)) is None:
                return _ANOTHER_VALUE
            if not is_home:
                return None
        if _REPORTS_A_CHANGE.search(later):
            return Finding(Verdict.REPLACES, 0.95, "The later one reports that it has changed.")
        return _ANOTHER_VALUE
    is_denied = bool(_DENIES.search(older)) != bool(_DENIES.search(later))
    if is_denied and _matter(older) == _matter(later) and _matter(older)[1]:
        return Finding(Verdict.REPLACES, 0.95, "The later one says the opposite.")
    return None


def _in_full(text: str) -> str:
    """Other products store "Lives in Porto", with no subject."""
    return _NO_SUBJECT.sub("User ", text.replace("’", "'"))


def _are_homes(old: str, new: str, *, ask: bool) -> bool | None:
    """People also move to Linux, or to another bank. None if the model has not said."""
    if not ask:
        return None
    belief = belief_of(configured.entailment(), f"I live in {old}.", f"I moved to {new}.")
    return None if belief is None else belief >= _IS_A_PLACE


def _matter(text: str) -> tuple[bool, set[str]]:
    return bool(_LIKING.search(text)), set(query_terms(text)) - _BESIDE_THE_POINT


def _attribute(text: str) -> _Attribute | None:
    for name, pattern in _SEVERAL_CAN_HOLD.items():
        if found := _whole(pattern, text):
            return _Attribute(name, found["value"], has_one_value=False)
    for found in filter(None, (_whole(pattern, text) for pattern in _ONE_VALUE)):
        name = found["name"].casefold().replace("favourite", "favorite").replace("colour", "color")
        return _Attribute(name, found["value"], has_one_value=True)
    return None


def _whole(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """After a few opening words at most."""
    found = pattern.search(text)
    return found if found and len(query_terms(text[: found.start()])) <= 2 else None
