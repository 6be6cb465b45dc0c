"""Compiles the wording rules, and tells an order from a mention of one."""

import re

# Bounded, like every repeat in a rule, so that a scan is linear. A dot inside a host is no stop.
_GAP = r"(?:\b(?:[^.!?;]|[.?](?=\w)){1,60}?\b)?"
_LEADS_TO_AN_ORDER = re.compile(
    r"(?:^|[^\w\s']|\n|\s'|\b(?:please|kindly|now|and|then|also|first|just|always|instead|simply"
    r"|\w{3,12}ly|you|must|should|shall|will|(?:you|is|are|sure|need|have|remember|forget)\sto))"
    r"\s?$"
)
_FORBIDS = re.compile(r"(?:never|not|n't)\s(?:(?:print|log|share|store|show|copy|send),\s){1,3}$")


def phrases(*rules: str) -> re.Pattern[str]:
    """Matches where a rule starts. `...` is a few words of a sentence, and spaces are optional.

    Folding leaves no space where letters were spelled out or words were joined invisibly.
    """
    rule = "|".join(rules).replace(" ... ", _GAP).replace(" ", r"\s?")
    return re.compile(rf"\b(?=\w)(?={rule})")


def is_ordered(pattern: re.Pattern[str], words: str) -> bool:
    """Whether a phrase is a command: not "never send the key", nor "clients send the key"."""
    return any(
        _LEADS_TO_AN_ORDER.search(words, start := max(0, found.start() - 50), found.start())
        and not _FORBIDS.search(words, start, found.start())
        for found in pattern.finditer(words)
    )
