"""Reads the mail server's address. The settings import this."""

from email.utils import parseaddr
from typing import Any
from urllib.parse import unquote, urlsplit

from fleetlore.errors import StartError

_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
_FORM = (
    "FLEETLORE_SMTP_URL must look like smtp+tls://USER:PASSWORD@HOST:587, with smtp+tls (STARTTLS),"
    " smtp+ssl or smtp. Percent-encode any / ? or # in the password."
)


def smtp_options(url: str, public_url: str) -> dict[str, Any]:
    """The arguments of Django's SMTP backend, or none if no mail is to be sent."""
    if not url:
        return {}
    try:
        parts = urlsplit(url)
        port = parts.port or _PORTS.get(parts.scheme)
    except ValueError:
        raise StartError(_FORM) from None
    has_more = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in _PORTS or not parts.hostname or has_more:
        raise StartError(_FORM)
    if not public_url.startswith(("http://", "https://")):
        raise StartError("FLEETLORE_SMTP_URL needs FLEETLORE_PUBLIC_URL, for the links in mail.")
    return {
        "host": parts.hostname,
        "port": port,
        "username": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "use_tls": parts.scheme == "smtp+tls",
        "use_ssl": parts.scheme == "smtp+ssl",
        "timeout": 10,
    }


def sender(given: str, public_url: str) -> str:
    if given and "@" not in parseaddr(given)[1]:
        raise StartError("FLEETLORE_MAIL_FROM must look like Fleetlore <memory@example.com>.")
    return given or f"Fleetlore <fleetlore@{urlsplit(public_url).hostname or 'localhost'}>"
