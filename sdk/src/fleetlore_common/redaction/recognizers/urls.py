"""Secrets in URLs and connection strings."""

import re
from collections.abc import Iterator

from fleetlore_common.redaction.recognizers.base import Bounds, Recognizer, pattern, scan
from fleetlore_common.redaction.recognizers.values import is_random, is_stand_in, looks_chosen
from fleetlore_common.redaction.spans import Kind

_DATABASE = r"(?:postgres|mysql|mariadb|mongodb|redis|amqp|mssql|sqlserver)[\w+]{0,16}"
# People seldom escape a password, so it may hold @ and /. It cannot hold a query or another URL.
_IN_PASSWORD = r"""(?:(?!://|[?&][\w-]{1,32}=[^@]{0,64}@[\w-]{1,64}\.|/@\w{1,64}/)[^\s"<>`])"""
_CLEARLY_A_HOST = r"""
    [\w-]{1,63}+ (?:(?:\.[\w-]{1,63}+){1,8}+(?::\d+)?|:\d+) (?![^\s/?,;"'`)])
"""
_CERTAIN = pattern(rf"""
      :// [^\s/:?\#"'\[]{{0,128}}+ :
      (?: (?<={_DATABASE}://[^/]{{0,129}}) | (?!(?:\d{{1,5}}|port|\$\w+|\$?\{{\w+\}})[/?\#,"')]) )
      (?: (?P<value>{_IN_PASSWORD}{{1,256}}?) @(?={_CLEARLY_A_HOST})
        | (?P<value>{_IN_PASSWORD}{{1,256}}) @(?=[\w\[{{$%<\ufffc]|/\w) )
    | :(?P<value>[^\s:"']{{1,128}}?)@(?:tcp|unix)\(                              # Go's MySQL driver
    | :(?:thin|oci):\w{{1,64}}/"?(?P<value>[^\s"]{{1,128}})"?@                   # Oracle
    | ;\ ?(?i:password|pwd)=                                                     # ADO and ODBC
      (?: \{{(?=[^}}]{{0,128}}[^\w}}])(?P<value>(?:[^}}\n]|\}}\}}){{1,128}}+)\}}
        | (?P<value>[^\s;"'{{][^;"'=\n]{{0,127}}+)(?=;) )
    | hooks\.slack\.com/(?:services|workflows|triggers)/(?P<value>[\w/]{{20,}})
    | discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/(?P<value>[\w-]{{12,}})
    | api\.telegram\.org/(?:file/)?bot(?P<value>\d+:[\w-]{{12,}})
    | \.office\.com/webhook\w*/(?P<value>[\w@/-]{{20,}})
    | [?&;](?i:sig|(?:x-amz-|x-goog-|oauth_)?signature)=(?P<value>[\w%+/=~-]{{12,}})
""")
# These places also hold ids and names, so the value must look random.
_IF_RANDOM = pattern(r"""
      ://(?P<value>[\w-]{20,256}+)(?::(?:x-oauth-basic)?)?@
    | [?&;](?i:key|code|auth|hmac|jwt|otp|ticket|appid|sas)=(?P<value>[\w%+/=.~-]{20,})(?<!\.)
    | /(?i:(?:web)?hooks?|(?:password[_-])?reset(?:[_-]password)?|magic[_-]?link|invite|verify)
      /(?:\w{1,12}/){0,2}(?P<value>(?![0-9a-f]{8}-)[\w-]{20,}+)(?![./]\w)
""")
_WITHOUT_SCHEME = pattern(r"""
      :(?<=(?<![\w:.-])(?!mailto|npm|sip|xmpp)[A-Za-z][\w.-]{0,63}:)(?P<value>[^\s:/"']{6,64})
      @(?!sha\d)[A-Za-z\d][\w-]*+(?:[\w.-]*+[:/]\w|(?!\.\w))
      # A line of .pgpass
    | (?m:^)[\w.*-]{1,128}+:(?:\d{4,5}|\*)(?::[\w*-]{1,64}+){2}:(?P<value>[^\s:]++)(?m:\r?$)
""")


class UrlRecognizer(Recognizer):
    kind = Kind.SECRET
    trigger = re.compile(r"[/=@]|:(?:\d{4}|\*)")

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(_CERTAIN, text):
            if not is_stand_in(match["value"]):
                yield match.span("value")
        for match in scan(_IF_RANDOM, text):
            if is_random(match["value"]):
                yield match.span("value")
        for match in scan(_WITHOUT_SCHEME, text):
            if looks_chosen(match["value"]):
                yield match.span("value")
