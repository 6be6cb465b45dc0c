"""IPv4 and IPv6 addresses, apart from those that are the same on every machine."""

import re
from collections.abc import Iterator
from ipaddress import AddressValueError, IPv6Address

from governance.redaction.recognizers.base import Bounds, Match, Recognizer, pattern, scan
from governance.redaction.recognizers.context import LINK, after, before, cue
from governance.redaction.spans import Kind

_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_V4 = pattern(rf"""
    (?:(?<![A-Za-z0-9]|\d\.)|(?<=%20))
    (?!127\.|0\.|255\.)  # loopback, unspecified and netmasks
    {_OCTET}(?:\.{_OCTET}){{3}} (?![A-Za-z0-9]|\.\d)
""")
_V6 = pattern(r"""
    (?<![A-Za-z0-9]|\b[0-9A-Fa-f]{1,4}::?) (?!:[^:])
    (?:[0-9A-Fa-f]{0,4}:){2,7} (?:\d{1,3}(?:\.\d{1,3}){3}|[0-9A-Fa-f]{1,4}|:|(?<=::))
    (?![A-Za-z0-9]|:[0-9A-Fa-f]{1,2}:)
""")
# `a::b` and `items[1::2]` parse as addresses too. Real ones have a known prefix or many groups.
_V6_IN_USE = pattern(r"(?i)[23f][0-9a-f]{3}:(?=.*\d)|fe80:|::ffff:|(?=.*\w{3})(?::*\w++){4}")

_ADDRESS_LABEL = cue(rf"(?<![a-z])(?:ip|ipv4|addr|address|host|src|dst|dns|gateway){LINK}\Z")
_VERSION_LABEL = cue(rf"""
    (?:
        (?:version|versión|版本|(?<![a-z])(?:ver|v|release|build|firmware|rev|revision|tag|kernel
                                            |driver|sdk|section|clause|oid))s?{LINK}
        | \b(?:version|firmware|upgrad|downgrad|bump)[a-z]*\ (?:[^\s,;]+\ ){{0,4}}(?:from|to)\ v?
        | \bversions?\ [\d.]+,?\ (?:(?:and|or)\ )?
        | \w[=~<>]=
    )\Z
""")
_VERSION_SUFFIX = cue(r"[.-](?:jar|zip|tar|tgz|whl|exe|dll|msi|nupkg|rc|alpha|beta|snapshot|py3)")
_PRODUCT_TOKEN = pattern(r"(?<=(?<![\w/])[A-Z][a-z]\w{0,30}/)")


class IpAddressRecognizer(Recognizer):
    kind = Kind.IP_ADDRESS
    trigger = re.compile(r"\.[0-9]{1,3}\.[0-9]|:[0-9a-f]{0,4}:")

    def locate(self, text: str) -> Iterator[Bounds]:
        yield from (match.span() for match in scan(_V4, text) if not _is_version(match))
        yield from (match.span() for match in scan(_V6, text) if _is_v6_host(match[0]))


def _is_version(match: Match) -> bool:
    text, lead = match.string, before(match.string, match.start())
    if match[0].startswith("192.168.") or _ADDRESS_LABEL.search(lead):
        return False
    return bool(
        _VERSION_LABEL.search(lead)
        or _VERSION_SUFFIX.match(after(text, match.end()))
        or _PRODUCT_TOKEN.match(text, match.start())
    )


def _is_v6_host(value: str) -> bool:
    if not _V6_IN_USE.match(value):
        return False
    try:
        parsed = IPv6Address(value)
    except AddressValueError:
        return False
    address = parsed.ipv4_mapped or parsed
    return not (address.is_loopback or address.is_unspecified)
