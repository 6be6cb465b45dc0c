"""Credentials that only their name gives away: `password=...`, `--token ...`, "the key is ..."."""

from collections.abc import Iterator

from fleetlore_common.redaction.recognizers.base import Bounds, Match, Recognizer, pattern, scan
from fleetlore_common.redaction.recognizers.values import (
    LONGER_THAN_ANY_WORD,
    TECHNOLOGY,
    WORDS,
    is_random,
    is_stand_in,
    may_be_generated,
    names_a_secret,
)

# One of several credentials of a kind: `DB_PASSWORD_2`, `JWT_SECRET_PROD`.
_VARIANT = r"""(?:
    [_\ -]?\d(?=["']?\ ?[:=]|\Z)
    | [_-](?i:prod(?:uction)?|staging|dev|test|live|old|new|value|b64|base64|confirmation)
)?"""

# What joins a name to its value: a sign as in code, a verb as in a sentence, or only a space.
_JOINT = r"""
    \\?["'`*]{0,2}\]?
    (?: (?::\ ?str)?[ \t]{0,16}(?P<sign>=>|:=|=(?!=)|:(?![:=]))(?:\*\*(?=\ ))?[ \t]{0,16}
      | (?:\ (?:for|of|to|on)(?:\ [^\s:=]{1,40}){1,4}?)?
        (?: \ (?P<verb>(?:(?:is|was)\ )?(?:set|reset|changed|updated)\ to|is|was|es|est|ist|lautet
                      |(?<=(?i:\b(?:chang|re?set|set|updat|rotat))\w{0,3}\ [^\n.]{1,80})to)
              (?:\ now|\ still)?:?\ +
          | (?P<sign>:)\ )
      | \ ?(?P<verb>[是为は])[:\ ]{0,2}
      | (?:'s|\ -)?\ {1,4} )
"""
_VALUE = pattern(r"""
      (?:[NEbru](?=["']))?(?P<quote>\\?["'`]) (?![\s,)])
      (?P<value>(?:(?!(?P=quote))(?:\\.|[^\n])|(?<=\w)''(?=\w))*+)
      (?P=quote)
    | ["'`]?(?![)\]}])
      # Punctuation belongs to a bare value only where more of the value follows it.
      (?P<value>(?:
          (?![,;&][\w.-]{1,40}[=:]|</|\\[n"]|"[,:/>]|\)?\]\()
          [,;&.)\]}\\'"]{0,4} [^\s,;&.)\]}\\'"`\u3000-\u9fff]
      )++)
""")

_EXPRESSION = pattern(r"""
      [A-Za-z_][\w.:]*+ [(\[] (?:["'\n]|\*|\w+=|[\w.,=\ (\[]{0,80}+[)\]](?![\w!@\#$%^&*]))
    | (?:self|this|os|process|env|settings|config|args|request|req|user|var|secrets)\.[A-Za-z_]
    | (?:await|new)\ \w
""")
_VARIABLE = pattern(r"(?i)[a-z_.]*(?:pass(?:word|wd)?|pwd?|secret|token|key)|[a-z_]+(?:\.[a-z_]+)+")
_DESCRIPTION = pattern(r"""(?i)
    (?: .*(?:ed|ing|ly|ble|ive|ure|less|ory|ent|ect|ous|[nr]al|where) | per-\w+
      | wrong|right|weak|strong|long|short|valid|invalid|empty|blank|unknown|unset|set|reset|safe
      | fine|ok|okay|good|bad|old|new|same|simple|easy|hard|lost|stolen|forgotten|hidden|gone|here
      | there|below|above|private|public|secret|stale|broken|ready|what|it|that|this|not|yes|no
      | to|given|default|expire
      | match|one|them|use|log|work|change|mine|yours|too|again|null|plaintext
    )[!?:]*
""")
_END_OF_CLAUSE = pattern(r"""
    [ \t]* (?: \r?\n(?![ \t]*[a-z]+\ [a-z]) | [.,;)}"'\#] | \Z
             | yesterday | today | last\ (?:night|week) | this\ morning )
""")
_END_OF_LINE = pattern(r"[ \t]*(?:[\r\n\#]|\Z)")
_END_OF_ARGUMENT = pattern(r"[,)]")
_FLAG = pattern(r"(?<=(?<!\w)--[a-z-]{0,32})")
_OPTION_WORD = pattern(r"flag|option|argument|and|or|to|is|on|for|with|instead|[A-Z_]+")
_LETTERS_AND_DIGITS = pattern(r"(?=.*\d)(?=.*[A-Za-z])(?!\()[^\s=]{6,}=*")
# A chart or a manifest says with these which stored secret to use.
_REFERS = pattern(r"(?i).*(?:secret|key)")
_SECRET_OPTION = pattern(r"(?<=--)secret[ =]")
_VARIABLE_OF_THE_SHELL = pattern(r"[A-Z_]+")


class CredentialRecognizer(Recognizer):
    """Finds credentials by their shape, or by how their name ends.

    A doubtful name, such as `token`, has other meanings too, so its value must look generated.
    Each shape captures what to mask as `value`.
    """

    def __init__(self, *, certain: str, doubtful: str, shapes: str) -> None:
        name = rf"(?P<name>(?i:{certain}|(?P<doubtful>{doubtful}))){_VARIANT}"
        self._assignment = pattern(name + _JOINT)
        self._field_name = pattern(rf"{name}s?\Z")
        self._shapes = pattern(shapes)

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(self._shapes, text):
            if not is_stand_in(match["value"]):
                yield match.span("value")
        covered = 0
        for assignment in scan(self._assignment, text):
            if assignment.start() < covered:
                continue
            value = _VALUE.match(text, assignment.end())
            if value and _is_credential(assignment, value):
                covered = value.end()
                yield value.span("value")

    def is_cue(self, name: str) -> bool:
        return bool(self._field_name.search(name))

    def locate_in_field(self, name: str, value: str) -> Iterator[Bounds]:
        field = self._field_name.search(name)
        if field and _is_literal(field, value):
            yield 0, len(value)
        elif name.lower().endswith("authorization"):
            # The header's scheme stays, and makes whatever follows it a credential.
            yield from super().locate_in_field(name, value)
        else:
            yield from self.locate(value)


def _is_literal(name: Match, value: str) -> bool:
    if len(value) > LONGER_THAN_ANY_WORD:
        return not name["doubtful"] or " " not in value
    if is_stand_in(value):
        return False
    refers = _REFERS.fullmatch(name["name"]) and not _VARIABLE_OF_THE_SHELL.fullmatch(name["name"])
    if refers and names_a_secret(value):
        return False
    if _SECRET_OPTION.match(name.string, name.start()) and WORDS.fullmatch(value):
        return False
    return not name["doubtful"] or may_be_generated(value)


def _is_credential(assignment: Match, match: Match) -> bool:
    if not _is_literal(assignment, match["value"]):
        return False
    # Accepting every long value also keeps the scan linear: what is accepted is not read again.
    if len(match["value"]) > LONGER_THAN_ANY_WORD:
        return True
    if not assignment["sign"] and not assignment["verb"]:
        return _follows_bare_name(assignment, match["value"])
    if match["quote"]:
        return True
    return not _is_code(assignment, match) and not _is_prose(assignment, match)


def _follows_bare_name(assignment: Match, value: str) -> bool:
    """Judge a value with only a space before it: "--password x" or "password hunter2"."""
    if _FLAG.match(assignment.string, assignment.start()):
        return not value.startswith("-") and not _OPTION_WORD.fullmatch(value)
    return bool(
        (not assignment["doubtful"] or is_random(value))
        and _LETTERS_AND_DIGITS.fullmatch(value)
        and not WORDS.fullmatch(value)
        and not TECHNOLOGY.fullmatch(value)
        and "://" not in value
    )


def _is_code(assignment: Match, match: Match) -> bool:
    text = match.string
    if _EXPRESSION.match(text, match.start()):
        return True
    # Shell and configuration files put no space around the sign and no comma after the value.
    in_source = assignment[0].endswith("= ") or _END_OF_ARGUMENT.match(text, match.end())
    return bool(in_source and _VARIABLE.fullmatch(match["value"]))


def _is_prose(assignment: Match, match: Match) -> bool:
    text, value = match.string, match["value"]
    if assignment["sign"] not in (None, ":"):
        return False
    if TECHNOLOGY.fullmatch(value):
        return True
    is_yaml = assignment["sign"] and _END_OF_LINE.match(text, match.end())
    if is_yaml or not WORDS.fullmatch(value):
        return False
    # An ordinary word is the password only if the sentence stops there and it describes nothing.
    return not _END_OF_CLAUSE.match(text, match.end()) or bool(_DESCRIPTION.fullmatch(value))
