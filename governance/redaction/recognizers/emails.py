"""E-mail addresses. No list of public suffixes is consulted, so internal domains count too."""

import re
from collections.abc import Iterator

from fleetlore_common.redaction.recognizers.base import Bounds, Match, pattern, scan
from fleetlore_common.redaction.recognizers.context import after, cue
from fleetlore_common.redaction.spans import Kind
from governance.redaction.recognizers.base import PersonalDataRecognizer

# Scripts that put spaces between words. In the others, an address ends where its letters do.
_LETTER = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u052f\u1e00-\u1eff"
# Matching outwards from the @ spares the scan every word that is not an address.
_CANDIDATE = pattern(rf"""
    (?:@|%40)
    (?<=(?P<mailbox>[{_LETTER}\d_](?:[{_LETTER}\d_.%+-]|(?<=\w)'(?=\w)){{0,128}})(?:@|%40))
    (?P<domain>(?:[{_LETTER}\d-]{{1,63}}+\.){{1,8}}(?:xn--[a-z\d-]++|[{_LETTER}]{{2,24}}+))
""")
_NOT_A_DOMAIN = cue(r"""
      v?\d+\.[\dx]+\. | [\d.]+x\.(?:png|jpe?g|gif|webp|avif|svg)\Z
    | .*\.(?:js|ts|css|json|ya?ml|txt|png|jpe?g|service|socket|timer|tgz|po)\Z
""")
_PORT_OR_PATH = cue(r":(?:\d{1,5}(?![\w@])|~|[\w.-]*/)")
_URL_AUTHORITY = cue(r"""://[^\s/?\#,;|"'<>]*\Z""")
_URL_PASSWORD = cue(r"""
    (?: ://[^\s/:]*:(?!\d{1,5}[/\#]) | (?<!http)(?<!https)://[^\s/:]*: ) [^\s?,;"'<>]*\Z
""")
_PROMPT = cue(r"\ [~/\w.-]{1,40}\][$\#]")
# Only options and paths may stand between, or "send the ssh key to ..." would pass as a command.
_REMOTE_COMMAND = cue(r"""
    (?<![\w-])(?:ssh|autossh|mosh|sftp|scp|rsync|sshfs|ssh-copy-id|sshuttle|plink|pscp|l?ftp|telnet
                |kinit|proxyjump)
    (?: [\s\\]++ (?: -[\w-]++(?:=\S++|\ (?:"[^"\n]*"|'[^'\n]*'|[^\s-]\S*+(?=\s)))?
                   | [\w~.*$-]*+/\S*+ ) )*+
    (?:\ (?:in|into|to|as|in\ as))? [\s\\=]++ ["'`]? (?:\S++(?<=,))? \Z
""")
_COPY_COMMAND = cue(r"(?<![\w-])(?:scp|rsync|sshfs|pscp)\ [^\n]*\Z")
_NOT_A_MAILBOX = cue(r"""
      (?:root|ubuntu|ec2-user|centos|azureuser|vagrant|deploy(?:er)?|www-data|postgres|jenkins
         |ansible|git|hg|svn|(?:do-?not|no)[_-]?reply|mailer-daemon|(?:svc|service-account)[_.-].+)@.+
    | .+@(?:.+\.)?(?:gserviceaccount\.com|amazonaws\.com|database\.azure\.com|cluster\.local
                    |(?:compute|ec2)\.internal)
    | .+@(?:bastion|jump(?:host|box)?|(?:db|web|app|node|vm|host|srv|server|worker|ip)-?\d)[\w-]*
      (?:\.[\w-]+){2,}  # a machine, and no domain for mail
    | .+[\d-].*@(?:openssh\.com|libssh\.org)  # the names of SSH's algorithms and extensions
""")
_PASSWORD_AND_HOST = cue(r":[^\s/]*@")
_COMMAND_REACH = 200


class EmailRecognizer(PersonalDataRecognizer):
    kind = Kind.EMAIL
    trigger = re.compile("@|%40")

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(_CANDIDATE, text):
            if _NOT_A_DOMAIN.match(match["domain"].lower()):
                continue
            address = text[match.start("mailbox") : match.end()].lower()
            if not _NOT_A_MAILBOX.fullmatch(address) and not _is_login(match):
                yield match.start("mailbox"), match.end()


def _is_login(match: Match) -> bool:
    """Whether the @ joins an account to a machine, as in a URL, a command or a prompt."""
    tail = after(match.string, match.end())
    if _PASSWORD_AND_HOST.match(tail):
        return False
    start = match.start("mailbox")
    lead = match.string[max(start - _COMMAND_REACH, 0) : start].lower()
    return bool(
        _PORT_OR_PATH.match(tail)
        or _PROMPT.match(tail)
        or ("://" in lead and (_URL_AUTHORITY.search(lead) or _URL_PASSWORD.search(lead)))
        or _REMOTE_COMMAND.search(lead)
        or (tail.startswith(":") and _COPY_COMMAND.search(lead))
    )
