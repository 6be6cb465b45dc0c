"""Passwords that a sentence gives away from a distance: "use X as the password"."""

import re
from collections.abc import Iterator

from governance.redaction.recognizers.base import Bounds, Recognizer, pattern, scan
from governance.redaction.recognizers.values import is_random, looks_chosen
from governance.redaction.spans import Kind

_VALUE = r"""["'`]?(?P<value>[^\s"'`]{6,128})(?<![,.;:)])["'`]?"""
_PASSWORD = r"(?i:pass(?:word|phrase|code)|pwd?)"
_SOME_WORDS = r"(?:,?\ [\w'.-]{1,32}+(?<!\.)){0,7}?"
_INTRODUCTION = r"(?:,?\ (?:is|was|be|to|now|still|remains|became)|:|\ ?[=-]>|\ [→-])\ "
_CHOSEN = pattern(rf"""
      \b{_PASSWORD}(?:\ \([^()\n]{{1,40}}\))? {_SOME_WORDS} {_INTRODUCTION} {_VALUE}
    | \b{_PASSWORD}:[ \t]*+\r?\n\s{{0,16}}+ {_VALUE} (?=[ \t]*+(?:[\r\n]|\Z))
    | \b(?:as|is|for)\ (?:the|my|your|our|his|her|their|a)\ (?:[\w-]{{1,32}}\ ){{0,2}}?{_PASSWORD}\b
      (?<=(?<![^\s(]){_VALUE}\ (?:as|is|for)\ [\w -]{{1,80}})
    | \b(?i:log[ -]?in|sign[ -]?in|cred(?:ential)?s|user(?:name)?\ ?(?:/|and)\ ?pass(?:word)?)
      {_SOME_WORDS} (?:{_INTRODUCTION}|\ (?:are|with|as)\ |=)
      ["'`]?[\w.@+\ufffc-]{{2,64}}+["'`]?(?:\ ?/\ ?|:) {_VALUE}
    | \b(?i:user(?:name)?|login):?\ \S{{1,64}}+\ (?:and\ |/\ )?(?i:pass):?\ {_VALUE}
""")
_RANDOM = pattern(rf"""
    \b(?i:(?:api|access|secret|licen[cs]e)\ key|(?<!page\ |next\ )token|secret)
    {_SOME_WORDS} {_INTRODUCTION} ["'`]?(?P<value>[\w+/=-]{{20,}}+)
""")
# What a sentence about a credential may go on to name instead.
_OTHER_THING = pattern(r"""(?i)
    (?<=\b(?:commit|revision|build|version|id|hash|sha|fingerprint|ticket|branch|host|server|file
            |moved|sent|due|belongs|added|applies|access|migrated|according|thanks)
        (?:\ (?:is|was|to)|:)\ ["'`]?)
""")


class SentenceRecognizer(Recognizer):
    kind = Kind.SECRET
    trigger = re.compile(r"pass|pw|log[ -]?in|sign[ -]?in|cred|key|token|secret")

    def locate(self, text: str) -> Iterator[Bounds]:
        for sentences, is_secret in (_CHOSEN, _is_password), (_RANDOM, is_random):
            for match in scan(sentences, text, overlapped=sentences is _CHOSEN):
                if is_secret(match["value"]) and not _OTHER_THING.match(text, match.start("value")):
                    yield match.span("value")


def _is_password(value: str) -> bool:
    return looks_chosen(value) and ":" not in value
