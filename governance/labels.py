"""Identifiers such as a run's id. Two that are masked alike stay two, and can be looked up."""

import re

from core.digests import as_letters, private_digest
from governance.redaction import Kind, placeholder

_ADDRESSES = {
    Kind.EMAIL: r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}",
    Kind.IP_ADDRESS: r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\b(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}\b",
}


def as_stored(label: str, masked: str) -> str:
    if masked == label:
        return label
    return f"{masked[:180]}-{_suffix(label)}"


def as_cited(uri: str, masked: str) -> str:
    """Two files whose addresses are masked alike must stay two sources."""
    return uri if masked == uri else f"{masked[:1900]}#{_suffix(uri)}"


def _suffix(label: str) -> str:
    return as_letters(private_digest("label", label)[:16])


def with_every_address_masked(label: str) -> str:
    """As 0.1.0 stored a private address or a service account, which stay whole now."""
    masked = label
    for kind, pattern in _ADDRESSES.items():
        masked = re.sub(pattern, placeholder(kind), masked)
    return as_stored(label, masked)
