"""Passwords in command lines, where only a short option or their place gives them away."""

import re
from collections.abc import Iterator

from fleetlore_common.redaction.recognizers.base import (
    Bounds,
    Match,
    Pattern,
    Recognizer,
    pattern,
    scan,
)
from fleetlore_common.redaction.recognizers.values import (
    is_random,
    is_stand_in,
    looks_chosen,
    looks_strong,
)
from fleetlore_common.redaction.spans import Kind

_GAP = r"(?:[ \t]|\\\r?\n){1,64}+"
_WORD = r"""(?:"[^"\n]{0,512}+"|'[^'\n]{0,512}+'|[^\s|;&`]{1,512}+)"""
_OPTIONS = rf"(?:{_GAP}-{_WORD})" + "{0,8}+"
_ARGUMENTS = rf"(?:{_GAP}{_WORD}){{0,24}}?{_GAP}"
_VALUE = r"""(?:
      "(?P<value>[^"\n]{1,512}+)" | '(?P<value>[^'\n]{1,512}+)'
    | (?![-|&;>]|<\ )(?P<value>[^\s"'`]{1,512})(?<![,.;)])
)"""
_AFTER_USER = r"""(?:
      "(?!\+)[^\s:%"]{0,64}[:%](?P<value>[^"\n]{1,512}+)"
    | '(?!\+)[^\s:%']{0,64}[:%](?P<value>[^'\n]{1,512}+)'
    | (?!\+)[^\s:%"']{0,64}[:%](?!//)(?P<value>[^\s"'`]{1,512})(?<![,.;)])
)"""


def _option(names: str) -> str:
    return rf"{_ARGUMENTS}(?:{names})(?:{_GAP}|=){_VALUE}"


def _joined_option(names: str) -> str:
    """For programs that ask for the password when a space follows the option."""
    return rf"{_ARGUMENTS}(?:{names})(?!assword|ort\b){_VALUE}"


def _after(words: str) -> str:
    return rf"{_ARGUMENTS}(?:{words}){_GAP}{_VALUE}"


# What follows a program's name, up to its password.
_SYNTAX = {
    "sshpass": rf"{_OPTIONS.removesuffix('+')}?{_GAP}-p(?:{_GAP})?{_VALUE}",
    "redis-cli redis-benchmark valkey-cli keydb-cli": _option("-a|AUTH|auth"),
    "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlsh mysqlbinlog"
    " mariadb mariadb-dump mariadb-admin 7z 7za 7zz rar unrar": _joined_option("-h?p"),
    "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell twine"
    " rabbitmqadmin useradd usermod": _option("-p"),
    "sqlcmd bcp osql isql tsql ipmitool mosquitto_pub mosquitto_sub zip unzip": _option("-P"),
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd": _option("-w"),
    "docker podman buildah skopeo nerdctl oras helm oc az cf": (
        rf"(?:{_GAP}registry)?{_GAP}login{_ARGUMENTS}-p(?!assword)(?:{_GAP}|=)?{_VALUE}"
    ),
    "curl lftp smbclient rpcclient": (
        rf"{_ARGUMENTS}(?:-[sSLkfvi]*[uU]|--(?:proxy-)?user)(?:{_GAP}|=)?{_AFTER_USER}"
    ),
    "openssl": rf"""{_ARGUMENTS}(?:-k{_GAP}|-pass\w*{_GAP}["']?pass:){_VALUE}""",
    "snmpwalk snmpget snmpset snmpbulkwalk": _option("-A|-c"),
    "gh": rf"{_GAP}secret{_GAP}set{_option('-b|--body')}",
    "vault": rf"{_GAP}login{_OPTIONS}{_GAP}(?!\w+=)(?=\S*\d){_VALUE}",
    "vercel netlify wrangler": rf"{_GAP}(?:env|secret)\b{_after('<<<')}",
    "ssh-keygen": _option("-N|-P"),
    "security": rf"{_GAP}(?:add-\w+-password{_option('-w')}|\w+-keychain{_option('-p')})",
    "sqlplus rman expdp impdp sqlldr": rf"""{_ARGUMENTS}\w+/"?(?P<value>[^\s"'@/]{{1,128}}+)""",
    "htpasswd": rf"""
        (?=\ (?:-\w+\ )*-\w*b) (?:(?=\ (?:-\w+\ )*-\w*n){_OPTIONS}|{_OPTIONS}{_GAP}{_WORD})
        {_GAP}{_WORD}{_GAP}{_VALUE}
    """,
    "mosquitto_passwd": _after(rf"-b{_GAP}{_WORD}{_GAP}{_WORD}"),
    "rabbitmqctl": _after(rf"(?:add_user|change_password|authenticate_user){_GAP}{_WORD}"),
    "wpa_passphrase": rf"{_GAP}{_WORD}{_GAP}{_VALUE}",
    "net": rf"{_GAP}use{_after(rf'/u(?:ser)?:{_WORD}')}(?<!\ /\S{{1,64}})",
    "convertto-securestring": rf"(?:{_GAP}-(?:String|AsPlainText|Force))*+{_GAP}{_VALUE}",
}
_PROGRAMS: dict[str, Pattern] = {
    name: compiled
    for names, syntax in _SYNTAX.items()
    for compiled in [pattern(syntax)]
    for name in names.split()
}
_PROGRAM = pattern(r"(?<![\w-])([A-Za-z7][\w-]{1,24}+)(?:\.exe)?(?=[ \t])")

_PIPED = pattern(rf"""
    \b(?:echo|printf|yes){_OPTIONS}{_GAP}
    (?: {_AFTER_USER} \ ?\|\ ?(?:sudo\ )?chpasswd
      | {_VALUE} \ ?\|\ ? (?:{_WORD}{_GAP}){{0,12}}?
        (?:--password-stdin|--with-token|(?<=sudo\ )-S|passwd|kinit|--passphrase-fd)(?![\w-]) )
""")

# Any program may follow these customs, but may also mean a port, a group or a project by them.
_USER_OPTION = rf"(?:[-/][uU](?<!sudo\ -u)|-l|--?user(?:name)?|--login|login)(?:{_GAP}|(?<=/u):)"
_CUSTOMARY = pattern(rf"""
      [ \t](?:(?:-[pPw]|/[pP]){_GAP}|/p:){_VALUE}
      (?: (?<=(?<![\w-]){_USER_OPTION}[^\n|;]{{1,160}}) | (?={_GAP}{_USER_OPTION}) )
    | [ \t]-p{_GAP}(?P<alone>){_VALUE}
    | [ \t](?:-[uUacC]|--?(?:[a-z]+-)?(?:user|auth|creds|credentials?))(?:{_GAP}|=){_AFTER_USER}
""")
_MEANS_NO_PASSWORD = pattern(r"""
    (?<=\b(?:mysql|mariadb|(?:mkdir|cp|tar|cargo|compose|dotnet|journalctl|systemctl|read)\b
            |docker\ (?:run|exec)\b)
        [^\n|;&]{0,160})
""")
_SIGN_IN = pattern(rf"""
    (?: \b(?:login|auth|AUTH|unlock|unseal) | \ --key | \ -[tk](?=\ [\w-]{{0,32}}[A-Z]) )
    {_GAP}([\w.+=-]{{20,512}}+)
""")
_WORD_ABOUT_AN_OPTION = pattern(r"""
    flags?|options?|arguments?|and|or|to|is|on|for|with|in|the|instead|PASSWORD|PASS|SECRET|\*
""")


class CommandRecognizer(Recognizer):
    kind = Kind.SECRET
    trigger = re.compile(
        r"[ \t][-/]|\||login|auth|unlock|unseal|sqlplus|rman |pdp "
        r"|sqlldr|mqctl|pass|<<<|securestring"
    )

    def locate(self, text: str) -> Iterator[Bounds]:
        for program in scan(_PROGRAM, text):
            syntax = _PROGRAMS.get(program[1].lower())
            if syntax and (match := syntax.match(text, program.end())) and _is_literal(match):
                yield match.span("value")
        yield from (match.span("value") for match in scan(_PIPED, text) if _is_literal(match))
        for match in scan(_CUSTOMARY, text):
            looks_secret = looks_chosen if match["alone"] is None else looks_strong
            if looks_secret(match["value"]) and not _MEANS_NO_PASSWORD.match(text, match.start()):
                yield match.span("value")
        yield from (match.span(1) for match in scan(_SIGN_IN, text) if is_random(match[1]))


def _is_literal(match: Match) -> bool:
    return not is_stand_in(match["value"]) and not _WORD_ABOUT_AN_OPTION.fullmatch(match["value"])
