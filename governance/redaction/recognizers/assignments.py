"""Credentials that only their name gives away: `password=...`, `--token ...`, "the key is ..."."""

from collections.abc import Iterator

from governance.redaction.folding import MASKED
from governance.redaction.recognizers.base import Bounds, Match, Recognizer, pattern, scan

_SIGN = r"""
    \\?["'`*]{0,2}\]?
    (?: (?::\ ?str)?[ \t]{0,16}(?P<sign>=>|:=|=(?!=)|:(?![:=]))(?:\*\*(?=\ ))?[ \t]{0,16}
      | (?:\ (?:for|of|to|on)(?:\ [^\s:=]{1,40}){1,4}?)?
        (?: \ (?P<verb>is|was|es|est|ist|(?:(?:is|was)\ )?(?:set|reset|changed)\ to)(?:\ now)?:?\ +
          | (?P<sign>:)\ )
      | \ ?(?P<verb>[是为は])[:\ ]{0,2}
      | \ {1,4} )
"""
_VALUE = pattern(r"""
      (?P<quote>\\?["'`]) (?![\s,)]) (?P<value>(?:(?!(?P=quote))(?:\\.|[^\n]))*+) (?P=quote)
    | ["'`]?
      # Punctuation belongs to a bare value only where more of the value follows it.
      (?P<value>(?:
          (?![,;&][\w.-]{1,40}[=:]|</|\\[n"]|"[,:])
          [,;&.)\]}\\'"]{0,4} [^\s,;&.)\]}\\'"`\u3000-\u9fff]
      )++)
""")

_STAND_IN = pattern(rf"""(?i)
      [{MASKED}\s*•x._?-]* | (?:bearer|basic)\ {MASKED}+
    | \$(?-i:[A-Z_][A-Z\d_]*|[a-z_]+) | \$[{{(].* | \{{.* | %\(?\w*[%)]?s? | <[^>]*>? | \[[a-z]*\]?
    | (?:your|insert)[_\ -].* | ~?/[a-z]+/[\w./-]* | [|>]-?
    | none|null|nil|undefined|true|false|redacted|str|string|required|optional|n/a|todo
""")
_EXPRESSION = pattern(r"""
      [A-Za-z_][A-Za-z_.:]*+(?:\d\d?[a-z_.]*+)?[(\[](?:["'\w.,=(\[]*+\Z|["'].*)
    | (?:self|this|os|process|env|settings|config|args|request|req|user|var|secrets)\.[\w.]+
    | await | new
""")
_VARIABLE = pattern(r"(?i)[a-z_.]*(?:pass(?:word|wd)?|pwd?|secret|token|key)|[a-z_]+(?:\.[a-z_]+)+")
_WORDS = pattern(r"""
      (?:[A-Z]?[a-z\u00c0-\u024f']++|[A-Z]++)(?:[-/][a-z]++)?[!?:]*
    | \d{1,3}\+?(?:-\w+)? | [\w-]+-[a-z]+ed
    | (?i:sha-?\d+|aes-?\d+|argon2\w*|pbkdf2|base64|utf-?8|oauth2|1password|lastpass)
""")
_DESCRIPTION = pattern(r"""(?i)
    (?: .*(?:ed|ing|ly|ble|ive|ure|less|ory|ent|ect|ous|[nr]al|where)
      | wrong|right|weak|strong|long|short|valid|invalid|empty|blank|unknown|unset|set|reset|safe
      | fine|ok|okay|good|bad|old|new|same|simple|easy|hard|lost|stolen|forgotten|hidden|gone|here
      | there|below|above|private|public|secret|stale|broken|ready|what|it|that|this|not|yes|no
    )[!?:]*
""")
_END_OF_CLAUSE = pattern(r"""[ \t]*(?:[\r\n.,;)}"'\#]|\Z)""")
_END_OF_ARGUMENT = pattern(r"[,)]")
_FLAG = pattern(r"(?<=(?<!\w)--[a-z-]{0,32})")
_OPTION_WORD = pattern(r"flag|option|argument|and|or|to|is|on|for|with|instead|[A-Z_]+")
_TOKEN_SHAPE = pattern(r"(?=.*\d)(?=.*[A-Za-z])\S{6,}|\S{20,}")
_LONGER_THAN_ANY_WORD = 200


class CredentialRecognizer(Recognizer):
    """Finds credentials by their shape, or by how their name ends.

    A doubtful name, such as `token`, has other meanings too, so its value must look generated.
    Each shape captures what to mask as `value`.
    """

    def __init__(self, *, certain: str, doubtful: str, shapes: str) -> None:
        super().__init__()
        name = rf"(?i:(?P<name>{certain}|(?P<doubtful>{doubtful})))"
        self._assignment = pattern(name + _SIGN)
        self._field_name = pattern(rf"{name}\Z")
        self._shapes = pattern(shapes)

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(self._shapes, text):
            if not _STAND_IN.fullmatch(match["value"]):
                yield match.span("value")
        covered = 0
        for assignment in scan(self._assignment, text):
            if assignment.start() < covered:
                continue
            value = _VALUE.match(text, assignment.end())
            if value and _is_credential(assignment, value):
                covered = value.end()
                yield value.span("value")

    def locate_in_field(self, name: str, value: str) -> Iterator[Bounds]:
        field = self._field_name.search(name.removesuffix("s"))
        if field and _is_literal(field, value):
            yield 0, len(value)
        else:
            yield from self.locate(value)


def _is_literal(name: Match, value: str) -> bool:
    if len(value) > _LONGER_THAN_ANY_WORD:
        return not name["doubtful"] or " " not in value
    if _STAND_IN.fullmatch(value):
        return False
    return not name["doubtful"] or bool(_TOKEN_SHAPE.fullmatch(value))


def _is_credential(assignment: Match, match: Match) -> bool:
    text, value = match.string, match["value"]
    if not _is_literal(assignment, value):
        return False
    if len(value) > _LONGER_THAN_ANY_WORD:
        return True
    if not assignment["sign"] and not assignment["verb"]:
        if _FLAG.match(text, assignment.start()):
            return not value.startswith("-") and not _OPTION_WORD.fullmatch(value)
        return _follows_bare_name(assignment, value)
    if match["quote"]:
        return True
    if _EXPRESSION.fullmatch(value):
        return False
    in_code = assignment[0].endswith(" ") or _END_OF_ARGUMENT.match(text, match.end())
    if assignment["sign"] and in_code and _VARIABLE.fullmatch(value):
        return False
    if assignment["sign"] not in (None, ":") or not _WORDS.fullmatch(value):
        return True
    # An ordinary word is the password only if the sentence stops there and it describes nothing.
    return bool(_END_OF_CLAUSE.match(text, match.end())) and not _DESCRIPTION.fullmatch(value)


def _follows_bare_name(assignment: Match, value: str) -> bool:
    """Whether a value with nothing but a space before it is a credential: "password hunter2"."""
    return bool(
        not assignment["doubtful"]
        and _TOKEN_SHAPE.fullmatch(value)
        and any(map(str.isdigit, value))
        and not _WORDS.fullmatch(value)
    )
