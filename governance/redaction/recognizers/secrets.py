"""Passwords, private keys and other secrets."""

import re

from governance.redaction.recognizers.assignments import CredentialRecognizer
from governance.redaction.spans import Kind

_KEY_LABEL = r"[A-Z0-9 ]{0,24}PRIVATE\ KEY(?:\ BLOCK)?-----"
_LINE_BREAK = r"(?:\s|\\[nr])"
_SHAPES = rf"""
      # A private key, whole or cut off. Its last line may be as short as a word.
      (?P<value>
          -----BEGIN{_KEY_LABEL}
          (?: (?:[^-]|-(?!----))*+ -----END{_KEY_LABEL}
            | (?:{_LINE_BREAK}*+(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+
                                  |[A-Za-z0-9+/=]{{16,}}+))++
              (?:(?:\r?\n|\\n)[A-Za-z0-9+/=]++(?!\ \w))?
            | {_LINE_BREAK}*+MI[A-Za-z0-9+/]*+ )
      )
      # The end of a key whose beginning was cut off.
    | -----END{_KEY_LABEL}
      (?<=(?P<value>(?:[A-Za-z0-9+/]{{16,}}+{_LINE_BREAK}*+)++
                    (?:[A-Za-z0-9+/]{{0,15}}={{0,2}}{_LINE_BREAK}++)?-----END{_KEY_LABEL}))
    | ://[^\s/:?\#"']{{0,128}}:(?!\d{{1,5}}[/?\#,"'])(?P<value>[^\s/"]{{1,256}})@(?=[\w\[{{$\ufffc])
    | \bcurl\ [^\n]{{0,200}}?(?:-u|--user)\ ["']?[^\s:]{{1,64}}:(?P<value>[^\s"']++)
    | (?i:\bbasic)\ (?=[A-Za-z0-9+/]{{0,64}}(?:=|[a-z\d][A-Z]{{2}}))
      (?P<value>(?:[A-Za-z0-9+/]{{4}}){{2,}}+(?:[A-Za-z0-9+/]{{2,3}}={{0,2}})?)(?![\w=])
    | hooks\.slack\.com/services/(?P<value>[\w/]{{20,}})
    | <(?i:password)>(?P<value>[^<\n]{{1,256}})</
"""
_NAMES = r"""
      pass(?:word|wd|phrase|code) | (?<=[a-z]_)pass | (?<![a-z])(?-i:[Pp]wd)|(?<=_)pwd
    | (?<=[a-z][_-]|client\ ?|app\ ?|api\ ?|jwt\ ?|webhook\ ?)secret | secret(?=\\?["']|\ ?=|\Z)
    | (?:secret(?:[ _-]?access)?|private|signing|encryption|account|master)[ _-]?key
    | contrase[ñÑ]a | passwort | mot\ de\ passe | senha | [Пп]ароль | 密码 | パスワード
"""


class SecretRecognizer(CredentialRecognizer):
    kind = Kind.SECRET
    trigger = re.compile(
        r"pass|pwd|secret|key|basic |://|curl |hooks\.|contraseña|senha|пароль|密码|パスワード"
    )

    def __init__(self) -> None:
        super().__init__(certain=_NAMES, doubtful="secret", shapes=_SHAPES)
