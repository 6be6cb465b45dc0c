"""Passwords, private keys and other secrets."""

import re
from base64 import b64decode
from collections.abc import Iterator

from fleetlore_common.redaction.recognizers.assignments import CredentialRecognizer
from fleetlore_common.redaction.recognizers.base import Bounds, Recognizer, pattern, scan
from fleetlore_common.redaction.recognizers.values import is_random
from fleetlore_common.redaction.spans import Kind

_KEY_LABEL = r"[A-Z0-9 ]{0,24}PRIVATE\ KEY(?:\ BLOCK)?-----"
_LINE_BREAK = r"(?:\s|\\[nr]){0,64}+"
_QUOTED = r"""(?:
    '(?![\s,)])(?P<value>(?:[^'\n]|''){1,256}+)' | "(?![\s,)])(?P<value>[^"\n]{1,256}+)"
)"""
# The word PRIVATE, at each of the three places that it can take in a group of base64.
_PRIVATE_IN_BASE64 = r"(?:UFJJVkFUR|BSSVZBVE|QUklWQVRF)[A-Za-z0-9+/]*+={0,2}"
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
      # SQL
    | (?:IDENTIFIED|(?i:identified(?<=\b(?:user|role|grant)\ [^\n]{{1,200}})))
      (?i:\s{{1,8}}(?:with\ \w{{1,40}}\ )?by\ (?:password\ )?){_QUOTED}
    | (?i:\b(?:create|alter)\ (?:user|role)\ \S{{1,80}}\ identified\ by\ )
      (?!(?i:random|values|password)\b)(?P<value>[\w$\#]++)
    | (?i:password(?<![\w"'`-]password))
      (?:\ (?i:for)\ \S{{1,80}}\ =\ |\ {{1,4}}[NE]?|(?<=PASSWORD)\(){_QUOTED}
      # A user and a password as a pair in code
    | (?:\bauth\ ?=\ ?|(?:[Bb]asic|Digest)_?[Aa]uth|(?:Network|Password|Plain)Credentials?|\.login)
      \(["'][^"'\n]{{1,64}}["'],\ ?{_QUOTED}
    | (?m:^)[ \t]*+(?:requirepass|masterauth)\ "?(?P<value>[^\s"]++)
    | getConnection\([^,\n]{{1,200}},[^,\n]{{1,64}},\ ?{_QUOTED}
    | _AUTH(?:=|:\ )["']?[\w.-]{{1,64}}[:/](?!/)(?P<value>[^\s"']++)
    | (?:enable\ |username\ \S{{1,64}}\ )(?:secret|password)\ [05789]\ (?P<value>\S++)  # Cisco
      # A password's hash, from which a weak password can be found
    | (?P<value>\$(?:2[aby]|[156y]|apr1|argon2(?:id|[id])|scrypt)\$[\w./$=,+]{{20,}})
      # An entry of .netrc
    | \bmachine\ \S{{1,128}}\s{{1,16}}login\ \S{{1,128}}\s{{1,16}}password\ (?P<value>\S++)
    | (?:\bPIN(?!\ \d)|\b(?i:my|her|his|your)\ pin|(?i:\bpin\ (?:code|number)))
      (?:\ is|\ was|\ to|:|\ ?=)?\ ?(?P<value>\d{{4,8}})(?![\w-]|\.\d)
    | (?P<value>AGE-SECRET-KEY-1[A-Z0-9]{{50,}})
      # A private key in base64, as Kubernetes holds it
    | (?P<value>LS0tLS1CRUdJTi[A-Za-z0-9+/]{{0,16}}?{_PRIVATE_IN_BASE64})
"""
# Each name begins with its letters and looks behind afterwards, so the scan skips all other text.
_NAMES = r"""
      pass(?:word|wd|phrase|code) | (?-i:_PASS)
    | pass(?<=(?:--|db|user|admin|root|smtp|mail|ftp|auth|store|key|bind|proxy|become|require|ssh_)
              [_-]?pass)
    | pass(?<=\ --?[a-z]{1,16}-pass)(?<!(?:no|ask|by|one|two|first|single|multi)-pass)
    | pass(?==)(?<=(?:\w\.|ssh)pass)
    | pwd?(?<=\b(?-i:[Pp]wd?|PW)|(?:\ -[a-z]|root|bind)pw|_pwd?|(?-i:[a-z]Pwd))
    | psk(?<![a-z]psk) | pre-?shared[ _-]?key
    | secret(?<!(?:existing|pull|tls)[_-]?secret)
      (?: (?<=(?:[a-z][_-]|(?:client|app|api|jwt|webhook)\ ?)secret) | (?=\\?["']|\ ?=|\Z) )
    | (?:secret(?:[ _-]?access)?|priv(?:ate)?|encryption|account|master|shared[ _-]?access)
      [ _-]?key(?:_base)?
    | signing[_-]?key | key-data
    | contrase[ñÑ]a | passwort | mot\ de\ passe | senha | [Пп]ароль | 密码 | パスワード
"""
_DOUBTFUL_NAMES = r"""
      secret(?<!(?:(?:existing|pull|tls)[_-]?|:)secret) | pass(?<!\w\ ?pass)(?=["']?\ ?[:=]|\Z)
    | pass(?<=\ pass)(?==)
    | credentials?(?==) | otp(?<=--otp)
"""
_BASIC_AUTH = pattern(r"""
    (?:(?i:\bbasic)\ |(?:\b|_)auth\\?["']?\ ?[:=]\ ?\\?["']?)
    (?P<value>(?:[A-Za-z0-9+/]{4})++(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)(?!\w)
""")
_USER_AND_PASSWORD = re.compile(r"[\w.@+\\-]+:[^\x00-\x1f\ufffd]*")


class SecretRecognizer(CredentialRecognizer):
    kind = Kind.SECRET
    trigger = re.compile(
        r"pass|pw|psk|secret|key|basic |auth|identified|credential|login|pin|otp|ls0t"
        r"|getconnection|\$\w+\$|contraseña|senha|пароль|密码|パスワード"
    )

    def __init__(self) -> None:
        super().__init__(certain=_NAMES, doubtful=_DOUBTFUL_NAMES, shapes=_SHAPES)

    def locate(self, text: str) -> Iterator[Bounds]:
        yield from super().locate(text)
        for match in scan(_BASIC_AUTH, text):
            # Many words are valid base64, as in "basic training".
            decoded = b64decode(match["value"]).decode(errors="replace")
            is_named = "auth" in match[0][:6] and is_random(match["value"])
            if is_named or _USER_AND_PASSWORD.fullmatch(decoded):
                yield match.span("value")

    def locate_in_field(self, name: str, value: str) -> Iterator[Bounds]:
        if name in ("auth", "_auth"):
            return iter(Recognizer.locate_in_field(self, name, value))
        return super().locate_in_field(name, value)
