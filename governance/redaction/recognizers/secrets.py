"""Passwords, private keys and other secrets."""

import re
from base64 import b64decode
from collections.abc import Iterator

from governance.redaction.recognizers.assignments import CredentialRecognizer
from governance.redaction.recognizers.base import Bounds, pattern, scan
from governance.redaction.spans import Kind

_KEY_LABEL = r"[A-Z0-9 ]{0,24}PRIVATE\ KEY(?:\ BLOCK)?-----"
_LINE_BREAK = r"(?:\s|\\[nr]){0,64}+"
_SHAPES = rf"""
      # A private key, whole or cut off. Its last line may be as short as a word.
      (?P<value>
          -----BEGIN{_KEY_LABEL}
          (?: (?:[^-]|-(?!----))*+ -----END{_KEY_LABEL}
            | (?:{_LINE_BREAK}(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+
                                  |[A-Za-z0-9+/=]{{16,}}+))++
              (?:(?:\r?\n|\\n)[A-Za-z0-9+/=]++(?!\ \w))?
            | {_LINE_BREAK}MI[A-Za-z0-9+/]*+ )
      )
      # The end of a key whose beginning was cut off.
    | -----END{_KEY_LABEL}
      (?<=(?P<value>(?:[A-Za-z0-9+/]{{16,}}+{_LINE_BREAK})++
                    (?:[A-Za-z0-9+/]{{0,15}}={{0,2}}{_LINE_BREAK})?-----END{_KEY_LABEL}))
    | ://[^\s/:?\#"']{{0,128}}:(?!\d{{1,5}}[/?\#,"'])(?P<value>[^\s/"]{{1,256}})@(?=[\w\[{{$\ufffc])
    | \bcurl\ [^\n]{{0,200}}?(?:-u|--user)\ ["']?[^\s:]{{1,64}}:(?P<value>[^\s"']++)
    | \bmysql[a-z]*\ (?:[^\n]{{0,200}}?\ )?-p["']?(?P<value>[^\s"']++)
    | hooks\.slack\.com/services/(?P<value>[\w/]{{20,}})
    | <(?i:password)>(?P<value>[^<\n]{{1,256}})</
"""
_NAMES = r"""
      pass(?:word|wd|phrase|code) | (?-i:_PASS) | (?<=db|user|admin|root|smtp)_?pass
    | \b(?-i:[Pp]wd?) | _pwd
    | (?<=[a-z][_-]|client\ ?|app\ ?|api\ ?|jwt\ ?|webhook\ ?)secret | secret(?=\\?["']|\ ?=|\Z)
    | (?:secret(?:[ _-]?access)?|private|signing|encryption|account|master)[ _-]?key(?:_base)?
    | contrase[ñÑ]a | passwort | mot\ de\ passe | senha | [Пп]ароль | 密码 | パスワード
"""
_BASIC_AUTH = pattern(r"""
    (?i:\bbasic)\ (?P<value>(?:[A-Za-z0-9+/]{4})++(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)(?!\w)
""")
_USER_AND_PASSWORD = re.compile(r"[\w.@+\\-]+:[^\x00-\x1f\ufffd]*")


class SecretRecognizer(CredentialRecognizer):
    kind = Kind.SECRET
    trigger = re.compile(
        r"pass|pw|secret|key|basic |://|curl |mysql|hooks\.|contraseña|senha|пароль|密码|パスワード"
    )

    def __init__(self) -> None:
        super().__init__(certain=_NAMES, doubtful="secret", shapes=_SHAPES)

    def locate(self, text: str) -> Iterator[Bounds]:
        yield from super().locate(text)
        for match in scan(_BASIC_AUTH, text):
            # Many words are valid base64, as in "basic training".
            if _USER_AND_PASSWORD.fullmatch(b64decode(match["value"]).decode(errors="replace")):
                yield match.span("value")
