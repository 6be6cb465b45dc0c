import time
from email.message import Message
from urllib.parse import urljoin, urlsplit

from django.conf import settings

from core import outbound
from core.errors import Forbidden, Invalid, TooLarge
from fleetlore_common.sources import MAX_BYTES
from knowledge.sources.formats import Source
from memory.policy import ingest_settings

_SECONDS = 15
_MOST_REDIRECTS = 5


def fetch(url: str) -> Source:
    """Every hop is a request of its own, and so is checked for a private address."""
    if not ingest_settings.current().fetch_urls:
        raise Forbidden("This tenant has switched off ingest.fetch_urls.")
    deadline = time.monotonic() + _SECONDS
    for _ in range(_MOST_REDIRECTS + 1):
        reply = _get(url, deadline - time.monotonic())
        if reply.status == 200:
            header = Message()
            header["Content-Type"] = reply.headers.get("Content-Type", "")
            media_type, charset = header.get_content_type(), header.get_content_charset()
            return Source(reply.body, urlsplit(url).path, media_type, charset)
        if reply.status not in (301, 302, 303, 307, 308):
            raise Invalid.field("url", f"It answered {reply.status}")
        try:
            url = outbound.web_address(urljoin(url, reply.headers.get("Location", "")))
        except ValueError:
            raise Invalid.field("url", "It redirects to something that is no web address") from None
    raise Invalid.field("url", f"It redirects more than {_MOST_REDIRECTS} times")


def _get(url: str, timeout: float) -> outbound.Reply:
    headers = {"User-Agent": f"Fleetlore/{settings.VERSION}", "Accept": "*/*"}
    try:
        return outbound.request(
            "GET", url, timeout=timeout, max_bytes=MAX_BYTES, from_tenant=True, headers=headers
        )
    except outbound.TooBig as error:
        raise TooLarge(f"url {error}.") from None
    except outbound.Unreachable as error:
        raise Invalid.field("url", f"It {error}") from None
