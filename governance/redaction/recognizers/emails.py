"""E-mail addresses. No list of public suffixes is consulted, so internal domains count too."""

import re
from collections.abc import Iterator

from governance.redaction.recognizers.base import Bounds, Match, Recognizer, pattern, scan
from governance.redaction.recognizers.context import after, cue
from governance.redaction.spans import Kind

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
    | .*\.(?:js|ts|css|json|ya?ml|txt|png|jpe?g|service|socket|timer|tgz)\Z
""")
_PORT_OR_PATH = cue(r":(?:\d{1,5}(?![\w@])|~|[\w.-]*/)")
_URL_AUTHORITY = cue(r"""://[^\s/?\#,;|"'<>]*\Z""")
_PASSWORD_AND_HOST = cue(r":[^\s/]*@")


class EmailRecognizer(Recognizer):
    kind = Kind.EMAIL
    trigger = re.compile("@|%40")

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(_CANDIDATE, text):
            if not _NOT_A_DOMAIN.match(match["domain"].lower()) and not _is_login(match):
                yield match.start("mailbox"), match.end()


def _is_login(match: Match) -> bool:
    """Whether the @ joins an account to a machine, as in a URL or a git remote."""
    tail = after(match.string, match.end())
    if _PASSWORD_AND_HOST.match(tail):
        return False
    return bool(
        match["mailbox"] == "git"
        or _PORT_OR_PATH.match(tail)
        or _URL_AUTHORITY.search(match.string, max(match.start() - 256, 0), match.start())
    )
