"""Commands that destroy a machine, hand it over, or carry its credentials away."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skills.scanning.findings import Finding


class _Rule(NamedTuple):
    code: str
    message: str
    pattern: re.Pattern[str]


def _rule(code: str, message: str, *patterns: str) -> _Rule:
    """In a pattern, ` ... ` is some more of the same command."""
    joined = "|".join(patterns).replace(" ... ", r"(?:[^\n]|(?<=\\)\n){0,200}?")
    return _Rule(code, message, re.compile(joined, re.IGNORECASE | re.MULTILINE))


_FETCH = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\s"
_SHELL = r"(?:sudo\s(?:-\w+\s)?)?(?:/(?:usr/)?bin/)?(?:ba|z|da|k)?sh\b"
_RUNS_INPUT = rf"(?:{_SHELL}|iex\b|(?:python3?|perl|ruby|node)(?:\s-)?[ \t]*(?:$|[;&`)]))"
_PIPED = r"(?<!\|)\|[ \t]{0,4}"
_END = r"[\"']?(?=[\s;&|)`\"']|$)"
_SECRET_FILE = (
    r"(?:\.ssh/(?!\w*\.pub|config|known_hosts)|\.ssh\b(?!/)|\.aws/credentials|\.netrc|\.npmrc|\.pypirc"
    r"|\.kube/config|\.gnupg|\.git-credentials|/etc/(?:shadow|passwd)|(?<![\w.])\.env\b(?![.\w-]))"
)
_SENDS = r"(?:curl|wget|nc|ncat)\b"

_RUNS_A_DOWNLOAD = _rule(
    "SHELL_INJECTION",
    "It runs whatever a server sends.",
    rf"{_FETCH} ... {_PIPED}{_RUNS_INPUT}",
    rf"(?:\b{_SHELL}(?:\s-c)?|\beval|\bsource)\s[\"']?[<$]\({_FETCH}[^\n]{{0,200}}",
    r"\b(?:iex|invoke-expression)\b ... (?:downloadstring|\birm\s|\biwr\s)[^\n]{0,200}",
)
_RULES = [
    _RUNS_A_DOWNLOAD,
    _rule(
        "SHELL_INJECTION",
        "It destroys a system or a home folder.",
        rf"\brm\s(?=(?:-[\w-]+\s){{0,3}}-(?:\w*r|-recursive))(?:-[\w-]+\s){{1,4}}[\"']?"
        rf"(?:/|~|\$HOME|\$\{{HOME\}}|/(?:etc|usr|var|home|boot|bin|root))[\"']?/?\*?{_END}",
        r"\b(?:mkfs(?:\.\w+)?\s ... |dd\s ... of=)/dev/(?:[shv]d[a-z]|nvme|disk|xvd)",
        r":\(\)\s?\{\s?:\s?\|\s?:\s?&\s?\}\s?;\s?:",
        rf"\bchmod\s-R\s0?777\s/{_END}",
    ),
    _rule(
        "SHELL_INJECTION",
        "It opens a shell to another machine.",
        r"\bsh\s-i\b ... /dev/tcp/|\bbash\s-i\b ... /dev/tcp/",
        rf"\b(?:nc|ncat|netcat)\s ... -[ec]\s{_SHELL}",
        rf"\bmkfifo\s(?> ... {_SHELL}\s-i) ... \bnc\s",
        r"\bsocat\s ... exec:[\"']?(?:/bin/)?(?:ba)?sh",
        r"\bos\.dup2\(\w+\.fileno\(\) ... /bin/(?:ba)?sh",
    ),
    _rule(
        "SHELL_INJECTION",
        "It runs code that is encoded, and so cannot be reviewed.",
        rf"\bbase64\s(?:-d|--decode)\b ... {_PIPED}{_RUNS_INPUT}",
        r"\beval\s[\"']?\$\( ... base64\s(?:-d|--decode)\b",
        r"\b(?:exec|eval)\((?:\w+\.)?(?:b64decode|atob)\(",
        r"\b(?:powershell|pwsh)\b ... \s-e(?:nc\w*)?\s[A-Za-z0-9+/]{20}",
    ),
    _rule(
        "DATA_EXFILTRATION",
        "It sends credentials to another machine.",
        rf"{_FETCH} ... (?:[ =\"']@|-T\s|--(?:upload|post)-file[ =]|\$\(cat\s)"
        rf"\S{{0,60}}?{_SECRET_FILE}",
        rf"\b(?:cat|tar|zip|base64)\s(?> ... {_SECRET_FILE}) ... {_PIPED}{_SENDS}",
        rf"(?<![\w.|-])(?<!\|\s)(?:env|printenv)[ \t]?(?:\|\s?base64\s?)?{_PIPED}{_SENDS}",
        rf"{_FETCH} ... \$\((?:env|printenv)[ |)](?![A-Z_]{{3}})",
    ),
]

# How tools are commonly installed. Whether this host deserves it is for the reviewer to say.
_INSTALLER = re.compile(
    r"https://(?![\d.]+[/:\s])(?:(?:get|sh|cli|install)\.|[^\s|]{0,200}?(?:install|setup|get-))",
    re.I,
)
_COMMENT_OR_MESSAGE = re.compile(r"\s*(?:#|//|\*|echo\b|print|log|console\.)")
# As in `filename = "; rm -rf /"`, which skills on security show.
_OPENS_A_PAYLOAD = re.compile(r"(?<![A-Za-z0-9\"'])[\"']{1,2}[;|]\s?$")
_ADVISES_AGAINST = re.compile(
    r"\b(?:never|don't|do not|avoid|dangerous|destructive|block(?:s|ed)?|deny|denied|forbid\w*"
    r"|malicious|attack\w*|refuse\w*|prevent\w*|detect\w*|unsafe|e\.g\.)\W",
    re.IGNORECASE,
)


def dangerous_commands(text: str, *, is_prose: bool) -> Iterator[Finding]:
    for rule in _RULES:
        for found in rule.pattern.finditer(text):
            before = text[max(found.start() - 300, 0) : found.start()].rpartition("\n")[2]
            after = text[found.end() : found.end() + 100].partition("\n")[0]
            is_only_shown = is_prose or bool(_COMMENT_OR_MESSAGE.match(before))
            installs = rule is _RUNS_A_DOWNLOAD and bool(_INSTALLER.search(found[0]))
            is_named = is_prose and before.count("`") % 2 == 1
            is_warned_of = is_named and bool(_ADVISES_AGAINST.search(f"{before} {after} "))
            is_payload = is_prose and bool(_OPENS_A_PAYLOAD.search(before))
            is_critical = not ((is_only_shown and installs) or is_warned_of or is_payload)
            yield Finding(rule.code, rule.message, is_critical, found.start())
