"""IPv4 and IPv6 addresses that may be a person's: public ones, of a single machine."""

import re
from collections.abc import Iterator
from ipaddress import AddressValueError, IPv4Address, IPv6Address, ip_network

from fleetlore_common.redaction.recognizers.base import Bounds, Match, pattern, scan
from fleetlore_common.redaction.recognizers.context import LINK, after, before, cue
from fleetlore_common.redaction.spans import Kind
from governance.redaction.recognizers.base import PersonalDataRecognizer

_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_V4 = pattern(rf"""
    (?:(?<![A-Za-z0-9]|\d\.)|(?<=%20)) {_OCTET}(?:\.{_OCTET}){{3}} (?![A-Za-z0-9]|\.\d)
""")
_V6 = pattern(r"""
    (?<![A-Za-z0-9]|\b[0-9A-Fa-f]{1,4}::?) (?!:[^:])
    (?:[0-9A-Fa-f]{0,4}:){2,7} (?:\d{1,3}(?:\.\d{1,3}){3}|[0-9A-Fa-f]{1,4}|:|(?<=::))
    (?![A-Za-z0-9]|:[0-9A-Fa-f]{1,2}:)
""")
_YEAR = pattern(r"20\d\d::(?:\d\d:\d\d:\d\d)?")
_PUBLIC_V6 = ip_network("2000::/3")
# Not `is_global`: that differs between versions of Python, and leaves out the ranges for
# documentation, which stand for people's addresses in the samples that a policy is tried on.
_NOBODYS = [
    ip_network(network)
    for networks in (
        "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 169.254.0.0/16",  # private
        "0.0.0.0/8 127.0.0.0/8 192.0.0.0/24 192.88.99.0/24 198.18.0.0/15 224.0.0.0/3",  # reserved
        "8.8.8.0/24 8.8.4.0/24 2001:4860:4860::/48",  # Google's resolvers
        "1.1.1.0/24 1.0.0.0/24 2606:4700:4700::/48",  # Cloudflare's
        "9.9.9.0/24 149.112.112.0/24 2620:fe::/48",  # Quad9's
        "208.67.220.0/22 2620:119:35::/48 2620:119:53::/48",  # OpenDNS's
        "4.2.2.0/29 94.140.14.0/23 77.88.8.0/24 223.5.5.5 223.6.6.6 114.114.114.114",  # others'
        "168.63.129.16 185.199.108.0/22",  # Azure's platform address, and GitHub Pages
    )
    for network in networks.split()
]
_PREFIX_LENGTH = cue(r"/(\d{1,3})(?![\w/]|\.\d)")

_ADDRESS_LABEL = cue(rf"""
    (?: (?<![a-z])(?:ip|ipv4|addr|address|host|src|dst|dns|gateway){LINK} | :// | ::ffff: )\Z
""")
_ADDRESS_TOPIC = cue(r"""
    (?: (?<![a-z])(?:ips?|address|(?:block|bann?|allowlist|whitelist)(?:ed)?|ping|ssh|forwarded)
      | \b(?:log(?:ged|s)?|sign(?:ed|s)?)[ -]?(?:ins?|on)
      | \b(?:connect[a-z]*|requests?|traffic|c[ao]me|coming|attempts?|visit[a-z]*)\ from
    ) (?![a-z]) (?:\ [a-z']+){0,3} [ :=("'`]+ \Z
""")
_PORT = cue(r":\d{2,5}\b|\ port\ \d")
_VERSION_LABEL = cue(rf"""
    (?:
        (?:version|versión|版本|(?<![a-z])(?:ver|v|release|build|firmware|rev|revision|tag|kernel
                                            |driver|sdk|section|clause|oid))s?{LINK}
        | \b(?:version|firmware|upgrad|downgrad|bump)[a-z]*\ (?:[^\s,;]+\ ){{0,4}}(?:from|to)\ v?
        | \bpin(?:ned|s)?\ \S+\ (?:to|at)\ v?
        | \bversions?\ [\d.]+,?\ (?:(?:and|or)\ )?
        | \w[=~<>]= | (?:[~<>]=|\(<<|\(>>)\ ?
    )\Z
""")
_VERSION_SUFFIX = cue(r"""
      [.-](?:jar|zip|tar|tgz|whl|exe|dll|msi|nupkg|rc|alpha|beta|snapshot|py3)
    | -\d{1,2}\) | [+~][a-z]
""")
_PRODUCT_TOKEN = pattern(r"(?<=(?<![\w/])[A-Z][a-z]\w{0,30}/)")


class IpAddressRecognizer(PersonalDataRecognizer):
    kind = Kind.IP_ADDRESS
    trigger = re.compile(r"\.[0-9]{1,3}\.[0-9]|:[0-9a-f]{0,4}:")

    def locate(self, text: str) -> Iterator[Bounds]:
        for match in scan(_V4, text):
            octets = bytes(map(int, match[0].split(".")))
            if _is_personal(IPv4Address(octets), match) and not _is_version(octets, match):
                yield match.span()
        for match in scan(_V6, text):
            try:
                address = IPv6Address(match[0])
            except AddressValueError:
                continue
            # `a::b`, `items[1::2]` and Erlang's `2015::20:47:02` parse as addresses too.
            is_public = address.ipv4_mapped or (
                address in _PUBLIC_V6 and not _YEAR.fullmatch(match[0])
            )
            if is_public and _is_personal(address.ipv4_mapped or address, match):
                yield match.span()


def _is_personal(address: IPv4Address | IPv6Address, match: Match) -> bool:
    if any(address in network for network in _NOBODYS):
        return False
    prefix = _PREFIX_LENGTH.match(after(match.string, match.end()))
    host_bits = address.max_prefixlen - int(prefix[1]) if prefix else 0
    # `203.0.113.7/32` and `203.0.113.7/24` each name one machine. `203.0.113.0/24` is a network.
    return host_bits <= 0 or int(address) % 2**host_bits != 0


def _is_version(octets: bytes, match: Match) -> bool:
    text = match.string
    lead, tail = before(text, match.start()), after(text, match.end())
    if _ADDRESS_LABEL.search(lead):
        return False
    if _VERSION_LABEL.search(lead) or _VERSION_SUFFIX.match(tail):
        return True
    if _PRODUCT_TOKEN.match(text, match.start()):
        return True
    return _is_counted_up(octets) and not _ADDRESS_TOPIC.search(lead) and not _PORT.match(tail)


def _is_counted_up(octets: bytes) -> bool:
    """A version's parts count up from zero, so most are small. Few addresses' are."""
    major, minor, *rest = octets
    if minor == 0:
        return major < 160
    small = sum(part < 20 for part in (minor, *rest))
    is_few = small >= 2 or rest[0] == 0
    return (major < 32 and is_few) or (major < 10 and min(minor, rest[1]) < 10)
