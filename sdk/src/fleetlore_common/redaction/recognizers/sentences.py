"""Passwords that a sentence gives away from a distance: "use X as the password"."""

import re
from collections.abc import Iterator

from fleetlore_common.redaction.recognizers.base import Bounds, Match, Recognizer, pattern, scan
from fleetlore_common.redaction.recognizers.context import after, before, cue
from fleetlore_common.redaction.recognizers.values import is_random, may_be_chosen
from fleetlore_common.redaction.spans import Kind

_VALUE = r"""["'`]?(?P<value>[^\s"'`]{6,128})(?<![,.;:)])["'`]?"""
_PASSWORD = r"(?i:pass(?:word|phrase|code)|pwd?)"
_SOME_WORDS = r"(?:,?\ [\w'.-]{1,32}+(?<!\.)){0,7}?"
_INTRODUCTION = (
    r"(?:,?\ (?:is|was|be|to|now|still|remains|became|(?<=word\ )as)|:|\ ?[=-]>|\ [→-])\ "
)
# Any other word would make the credential an attribute, as in "the password reset service".
_ABOUT_IT = r"""(?=[,:=]|\ (?:
      [^a-z]
    | (?:for|of|on|to|in|at|as|with|from|that|which|we|you|he|she|they|is|are|was|has|will|should
        |must|the|here|there|now|still|\w+ed)\b
))"""
_CHOSEN = pattern(rf"""
      \b{_PASSWORD}{_ABOUT_IT}(?:\ \([^()\n]{{1,40}}\))? {_SOME_WORDS} {_INTRODUCTION} {_VALUE}
    | \b{_PASSWORD}:[ \t]*+\r?\n\s{{0,16}}+ {_VALUE} (?=[ \t]*+(?:[\r\n]|\Z))
    | \b(?:as|is|for)\ (?:the|my|your|our|his|her|their|a)\ (?:[\w-]{{1,32}}\ ){{0,2}}?{_PASSWORD}\b
      (?<=(?<![^\s(]){_VALUE}\ (?:as|is|for)\ [\w -]{{1,80}})
    | \b(?i:log[ -]?in|sign[ -]?in|cred(?:ential)?s|user(?:name)?\ ?(?:/|and)\ ?pass(?:word)?)
      {_ABOUT_IT} {_SOME_WORDS} (?:{_INTRODUCTION}|\ (?:are|with|as)\ |=)
      ["'`]?[\w.@+\ufffc-]{{2,64}}+["'`]?(?:\ ?/\ ?|:) {_VALUE}
    | \b(?i:user(?:name)?|login):?\ \S{{1,64}}+\ (?:and\ |/\ )?(?i:pass):?\ {_VALUE}
""")
# Little else mixes words, digits and these symbols, so a mention of a password nearby is enough.
_WITH_SYMBOLS = pattern(r"""
    (?<![^\s"'`(]) (?P<value>[A-Za-z\d][\w!@\#$%^&*-]{7,63}+) (?=[\s"'`)]|[.,;](?!\S)|\Z)
""")
# Not `ana@web2` or `bug#123`, but `P@ssw0rd` and `Otter#42`.
_MIXED = pattern(r"""
    (?=.*\d) (?=.*[a-z]{2})
    (?: .*(?:[!$^&]|\*\w) | (?=.*[A-Z]).*[@\#%][A-Za-z]
      | [A-Z][a-z]{4,}[@\#]\d{1,4}\Z(?<!Issue.\d+) )
""")
_MENTION = cue(r"pass(?:word|wd|phrase)|\b(?:pwd?|creds|credentials|log\ ?in)\b")
_RANDOM = pattern(rf"""
    \b(?i:(?:api|access|secret|licen[cs]e)\ key|(?<!page\ |next\ )token|secret)
    {_ABOUT_IT} {_SOME_WORDS} {_INTRODUCTION} ["'`]?(?P<value>[\w+/=-]{{20,}}+)
""")
_ADDRESS = pattern(r"[\w.+-]+@[\w.-]+\.[a-z]+|[a-z\d-]+(?:\.[a-z\d-]+)+\.[a-z]+")
# What a sentence about a credential may go on to name instead.
_OTHER_THING = pattern(r"""(?i)
    (?<=\b(?: (?:commit|rev|build|version|id|hash|sha|fingerprint|ticket|branch|host|server|file)
              (?:\ (?:is|was|to)|:)
            | (?:moved|sent|due|belongs|added|applies|access|migrated|according|thanks)\ to )
        \ ["'`]?)
""")


class SentenceRecognizer(Recognizer):
    kind = Kind.SECRET
    trigger = re.compile(r"pass|pw|log[ -]?in|sign[ -]?in|cred|key|token|secret")

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(_CHOSEN, text, overlapped=True):
            if may_be_chosen(match["value"]) and not _names_other_thing(match):
                yield match.span("value")
        for match in scan(_RANDOM, text):
            if is_random(match["value"]) and not _names_other_thing(match):
                yield match.span("value")
        for match in scan(_WITH_SYMBOLS, text):
            around = before(text, match.start()) + " " + after(text, match.end())
            if _MIXED.match(match[0]) and _MENTION.search(around):
                yield match.span()


def _names_other_thing(match: Match) -> bool:
    is_address = ":" in match["value"] or _ADDRESS.fullmatch(match["value"])
    return bool(is_address or _OTHER_THING.match(match.string, match.start("value")))
